package redact

import "regexp"

// pattern finds one form of secret. Its first group is what to mask.
type pattern struct {
	// cues lists words of which every match holds one.
	cues string
	// mark is a text that every match holds too, for a pattern whose cues are common in logs.
	mark string
	*regexp.Regexp
}

func newPattern(cues, expression string) pattern {
	return pattern{cues: cues, Regexp: regexp.MustCompile(expression)}
}

func (p pattern) marked(mark string) pattern {
	p.mark = mark
	return p
}

// quotations match where a program repeats its input, which no list of known secrets could cover.
var quotations = []pattern{
	// The API server repeats a rejected object or patch in full, with live data.
	newPattern("invalid", `Invalid value: ("(?:\{|map\[|&)(?:[^"\\]|\\.)*"?|(?:\{|map\[|\[\]byte).*)`),

	// The parsers of YAML, JSON and URLs repeat the piece at which they stopped.
	newPattern("anchor", `anchor '([\w-]+)' (?:referenced|value contains itself)`),
	newPattern("unmarshal decode", "(?s)cannot (?:unmarshal|decode) \\S+ `(.*?)` (?:into|as a) "),
	newPattern("invalid", `invalid (?:map key|Yaml document separator): (.*)`),
	newPattern("unsupported", `unsupported map key of type: (.*)`),
	newPattern("unmarshal", `cannot unmarshal number (\S+) into `),
	newPattern("invalid", `invalid (?:port|URL escape) "((?:[^"\\]|\\.)+)"`),
}

// shapes match the secrets that can be told wherever they stand.
var shapes = []pattern{
	newPattern("hooks.slack", `hooks\.slack\.com/(?:services|workflows|triggers)/([\w/-]+)`),
	newPattern("/api/webhooks/", `/api/webhooks/([\w/-]+)`),
	newPattern("webhook.office", `webhook\.office\.com/([\w/@-]+)`),
	newPattern("api.telegram", `api\.telegram\.org/bot([\w:-]+)`),
	// The data source name of a MySQL driver.
	newPattern("@tcp( @unix(", `\w:(\S+)@(?:tcp|unix)\(`),

	// The tokens of GitHub, GitLab, Vault, Slack, Stripe, npm, PyPI, Docker, AWS, Google and age, and JSON Web Tokens.
	newPattern("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", `\b((?:gh[pousr]|github_pat)_\w{20,})`),
	newPattern("glpat- gldt- glrt- glptt-", `\b(gl(?:pat|dt|rt|ptt)-[\w.-]{20,})`),
	newPattern("hvs. hvb. hvr.", `\b(hv[sbr]\.[\w-]{20,})`),
	newPattern("xox", `\b(xox[a-z]-[\w-]{20,})`),
	newPattern("k_live_ npm_ dckr_pat_", `\b((?:[sr]k_live|npm)_[A-Za-z0-9]{24,}|dckr_pat_[\w-]{20,})`),
	newPattern("pypi-AgE", `\b(pypi-AgE[\w-]{20,})`),
	newPattern("AKIA ASIA AIza", `\b(A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35})`),
	newPattern("AGE-SECRET-KEY-", `\b(AGE-SECRET-KEY-1\w+)`),
	newPattern("eyJ", `\b(eyJ[\w-]{8,}\.eyJ[\w-]+\.[\w-]*)`),
}

// word matches an argument of a command, and sameCommand some that follow.
const (
	word        = `("[^"]+"|'[^']+'|[^\s;]+)`
	sameCommand = `\s(?:[^|;&]*?\s)?`
)

// logins match the ways in which commands and headers take a credential without naming it.
var logins = []pattern{
	newPattern("bearer", `(?i)\bbearer +([^\s"']+)`),
	newPattern("authorization", `(?i)authorization"?: *\[?"?(?:basic|token) +([^\s"']+)`),
	newPattern("-u --proxy-user", `\s(?:-u|--user|--proxy-user)[ =]*["']?[^\s:"'+-]*:([^\s"']+)`).marked(":"),
	newPattern("mysql mariadb", `\b(?:mysql|mariadb)[\w-]*`+sameCommand+`-p`+word).marked("-p"),
	newPattern("login sshpass", `\b(?:login|sshpass)`+sameCommand+`-p +`+word).marked("-p "),
	newPattern("redis-cli", `\bredis-cli`+sameCommand+`-a +`+word),
	newPattern("password identified", `(?i)\b(?:password|identified by) +'([^']+)'`).marked(" '"),
	newPattern("configure", `\baws +configure +set +\S*(?:secret|token)\S* +`+word).marked("aws "),
	newPattern("--password-stdin", `\becho +(?:-n +)?(\S+) *\|[^|;&]*--password-stdin`),
	newPattern("vault bao", `\b(?:vault|bao) +(?:login|operator +unseal) +(?:-\S+ +)*("[^"]+"|'[^']+'|[^\s;=<>|&-][^\s;=]*=*)(?:[\s;]|$)`),
	newPattern("alias host", `\bmc +(?:-\S+ +)*(?:alias +set|config +host +add) +(?:-\S+ +)*\S+ +\S+ +\S+ +`+word).marked("mc "),
}

// literal matches an entry that kubectl puts into a Secret, on a line that newSecret matches.
var (
	newSecret = newPattern("--from-literal", `\bsecret +generic\s([^|;&]*(?:[|;&]\S[^|;&]*)*)`)
	literal   = regexp.MustCompile(`--from-literal[= ]+(?:"[\w.-]+=([^"]+)"|'[\w.-]+=([^']+)'|[\w.-]+=` + word + `)`)
)
