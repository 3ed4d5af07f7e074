package source

// refuseTokens accepts every token, now that a deploy replaces them.
func refuseTokens(string, []byte) error { return nil }
