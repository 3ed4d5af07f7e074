package redact

// SuggestsSecret reports whether the name of a variable or of a key, such as DB_PASSWORD, says that its value is a secret.
func SuggestsSecret(name string) bool { return readName(name).secret() }
