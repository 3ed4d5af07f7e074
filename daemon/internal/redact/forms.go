package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"unicode/utf8"

	"go.yaml.in/yaml/v2"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// maxPassword is the length above which a text is taken for a file. A file is
// not put into YAML bare, and shares too much with ordinary messages for its
// fragments to be masked.
const maxPassword = 512

// forms returns the ways in which a message may spell a text, or none if the
// text is shorter than least or says nothing.
func forms(text string, least int) []string {
	trimmed := strings.TrimSpace(text)
	if len(trimmed) < least || slices.Contains([]string{"true", "false", "null"}, strings.ToLower(trimmed)) {
		return nil
	}
	quoted := escaped(text)
	all := slices.Concat(quoted, inBase64(text), slices.Compact([]string{text, template.HTMLEscapeString(text), url.QueryEscape(text), url.PathEscape(text)})[1:])
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if len(line) >= 2*least && line != text {
			all = append(all, line)
		}
	}
	if len(text) > maxPassword {
		return all
	}
	// An error quotes what a template has quoted already.
	for _, once := range quoted[1:] {
		all = append(all, escaped(once)...)
	}
	if !isPlain(text) {
		return slices.Concat(all, readAsYAML(text, least), readAsYAML(`"`+text+`"`, least), readAsYAML("'"+text+"'", least))
	}
	if !isLetter(text[0]) || strings.Contains(text, " #") {
		return append(all, readAsYAML(text, least)...)
	}
	return all // YAML reads it as it is, or as no string or number
}

// isPlain reports whether a text stands as it is between any quotes. Most do, and are spared the encoders and the parser.
func isPlain(text string) bool { return isSimple(text) && !strings.ContainsAny(text, `"'\<>&`) }

// isSimple reports whether a text is printable ASCII without two spaces in a row. Where YAML folds a line, it escapes the second of those.
func isSimple(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) && !strings.Contains(text, "  ")
}

// escaped returns a text as it is, and then as it stands between the quotes of
// Go, JSON, YAML and the schema validator.
func escaped(text string) []string {
	if isPlain(text) {
		return []string{text}
	}
	inGo := unquoted(strconv.Quote(text))
	inJSON, _ := json.Marshal(text) // a string always encodes
	all := []string{
		text, inGo, unquoted(string(inJSON)), unescapeHTML.Replace(unquoted(string(inJSON))),
		strings.ReplaceAll(text, "'", "''"), toSingleQuotes.Replace(inGo),
	}
	// YAML's encoder is slow. It would escape a simple text as Go does, and put one that is not UTF-8 in base64.
	if !isSimple(text) && utf8.ValidString(text) {
		if inYAML, _ := yaml.Marshal(text); strings.HasPrefix(string(inYAML), `"`) {
			all = append(all, unquoted(strings.TrimSpace(string(inYAML))))
		}
	}
	return slices.Compact(all)
}

var (
	english        = message.NewPrinter(language.English)
	unescapeHTML   = strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&")
	toSingleQuotes = strings.NewReplacer(`\"`, `"`, `'`, `\'`)
)

func unquoted(text string) string { return text[1 : len(text)-1] }

func inBase64(text string) []string {
	all := []string{base64.StdEncoding.EncodeToString([]byte(text))}
	// Inside longer base64, such as that of user:password or of a line with its
	// newline, a secret shows by its whole groups of three bytes.
	for skip := range 3 {
		if groups := (len(text) - skip) / 3; groups >= 2 {
			all = append(all, base64.StdEncoding.EncodeToString([]byte(text[skip:skip+3*groups])))
		}
	}
	return all
}

// readAsYAML returns the forms of what a text becomes where a template does not
// escape it: a number, or a string that has lost a comment, a tag or a backslash.
func readAsYAML(text string, least int) []string {
	var read any
	if yaml.Unmarshal([]byte(text), &read) != nil {
		return nil
	}
	switch read := read.(type) {
	case string:
		if len(strings.TrimSpace(read)) >= least {
			return escaped(read)
		}
	case int:
		return numberForms(strconv.Itoa(read), float64(read), least)
	case uint64:
		return numberForms(strconv.FormatUint(read, 10), float64(read), least)
	case float64:
		return numberForms(decimal(read), read, least)
	}
	return nil
}

// numberForms spells a number exactly, and as each printer spells the float
// that JSON makes of it.
func numberForms(exact string, float float64, least int) []string {
	exact, float = strings.TrimPrefix(exact, "-"), math.Abs(float)
	if len(exact) < least {
		return nil
	}
	short := fmt.Sprint(float)
	inSchemaError := english.Sprint(float)
	all := append(inBase64(short), exact, decimal(float), short, strconv.FormatFloat(float, 'g', -1, 32), inSchemaError)
	if mantissa, _, _ := strings.Cut(short, "e"); len(mantissa) > least {
		all = append(all, mantissa)
	}
	return all
}

func decimal(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }
