package scope

// Contents returns what each variable stands for, by its name: its value or, for one of type file, that file's content.
func (s *Scope) Contents() map[string]string {
	contents := make(map[string]string, len(s.Variables))
	for name, v := range s.Variables {
		text, err := v.text()
		if err != nil { // an action may be yet to write the file
			text = v.Value
		}
		contents[name] = text
	}
	return contents
}
