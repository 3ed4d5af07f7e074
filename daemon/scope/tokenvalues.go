package scope

// TokenValues returns, by name, the values of the tokens in a text. It leaves out the marker of data injections, which is new in each deploy.
func (s *Scope) TokenValues(text string) map[string]string {
	values := map[string]string{}
	for _, match := range token.FindAllStringSubmatch(text, -1) {
		if v, known := s.lookup(match[1]); known && match[1] != MarkerToken {
			values[match[1]], _ = v.text() // [Scope.Tokens] reports a file that cannot be read
		}
	}
	return values
}
