package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/russross/blackfriday/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// manualPage is what a page of the manual has its reader do. The language of a code block says what the block is:
//
//	console         commands after "$ ", each followed by some of its output
//	yaml            a file to save, if its first line is a comment with only a path; otherwise an illustration
//	sh              commands that cannot run in a test, such as make, helm and systemctl
//	ini, mermaid    illustrations
type manualPage struct {
	steps []manualStep
	// leadIn counts the words of prose before the first command whose output is shown.
	leadIn int
}

// manualStep is a command, and the output that the page shows for it.
type manualStep struct{ command, shown string }

var (
	savedFile = regexp.MustCompile(`\A# ([\w./-]+\.yaml)\n`)
	// runnable matches a call of a program that the test has, and so has no excuse not to run.
	runnable = regexp.MustCompile(`(?m)(^|[$;&|(]|\w=\S*)\s*(decklog|kubectl) `)
)

func readManualPage(markdown string) (page manualPage, err error) {
	showsOutput := false
	parser := blackfriday.New(blackfriday.WithExtensions(blackfriday.CommonExtensions))
	parser.Parse([]byte(markdown)).Walk(func(node *blackfriday.Node, _ bool) blackfriday.WalkStatus {
		text := string(node.Literal)
		if node.Type == blackfriday.CodeBlock {
			steps, blockErr := stepsIn(string(node.Info), text)
			page.steps, err = append(page.steps, steps...), errors.Join(err, blockErr)
			for _, step := range steps {
				showsOutput = showsOutput || step.shown != ""
			}
		} else if !showsOutput {
			page.leadIn += len(strings.Fields(text))
		}
		return blackfriday.GoToNext
	})
	if !showsOutput {
		err = errors.Join(err, errors.New("the page shows no command with its output"))
	}
	return page, err
}

func stepsIn(language, block string) ([]manualStep, error) {
	switch language {
	case "console":
		return commandsIn(block)
	case "yaml":
		if name := savedFile.FindStringSubmatch(block); name != nil {
			return []manualStep{{command: fmt.Sprintf("cat > %s <<'END'\n%sEND", name[1], block)}}, nil
		}
		return nil, nil
	case "sh":
		if runnable.MatchString(block) {
			return nil, fmt.Errorf("this belongs in a console block, which the test runs:\n%s", block)
		}
		return nil, nil
	case "ini", "mermaid":
		return nil, nil
	}
	return nil, fmt.Errorf("a block has the unknown language %q:\n%s", language, block)
}

func commandsIn(block string) (steps []manualStep, err error) {
	for line := range strings.Lines(block) {
		line = strings.TrimSuffix(line, "\n")
		command, isCommand := strings.CutPrefix(line, "$ ")
		switch last := len(steps) - 1; {
		case isCommand:
			steps = append(steps, manualStep{command: command})
		case last < 0:
			return nil, fmt.Errorf("a console block must begin with a command:\n%s", block)
		case strings.HasSuffix(steps[last].command, `\`):
			steps[last].command += "\n" + line
		case line != "":
			steps[last].shown += line + "\n"
		}
	}
	return steps, nil
}

// varying lists what differs from run to run, by a pattern for how a page shows it and one for how it is printed.
var varying = []struct{ shown, printed string }{
	{`\.\.\.`, `.*`},
	{`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`, `\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`},
	{`127\.0\.0\.1:\d+`, `127\.0\.0\.1:\d+`},
	{`you@laptop`, `\S+@\S+`},
	{` {2,}`, ` {2,}`}, // the width of a column
}

// outputPattern matches output that has the shown lines in order, with any others between them.
func outputPattern(shown string) *regexp.Regexp {
	pattern := "(?m)"
	for line := range strings.Lines(shown) {
		pattern += "^" + linePattern(line, 0) + "(?s:.*)"
	}
	return regexp.MustCompile(pattern)
}

// linePattern quotes a text, but for the parts that match varying[from:].
func linePattern(text string, from int) string {
	if from == len(varying) {
		return regexp.QuoteMeta(text)
	}
	parts := regexp.MustCompile(varying[from].shown).Split(text, -1)
	for i, part := range parts {
		parts[i] = linePattern(part, from+1)
	}
	return strings.Join(parts, varying[from].printed)
}

func TestManualPageIsReadAsSteps(t *testing.T) {
	page, err := readManualPage("Two words.\n\n```yaml\n# a/b.yaml\nc: d\n```\n\n```console\n$ one \\\n  two\nout\n$ three\n```\n\nMore words.\n")
	require.NoError(t, err)
	assert.Equal(t, manualPage{leadIn: 2, steps: []manualStep{
		{command: "cat > a/b.yaml <<'END'\n# a/b.yaml\nc: d\nEND"}, {command: "one \\\n  two", shown: "out\n"}, {command: "three"},
	}}, page)
}

func TestManualPageCannotKeepACommandFromTheTest(t *testing.T) {
	for block, want := range map[string]string{
		"```sh\ndecklog list\n```":         "belongs in a console block",
		"```sh\nmake && decklog list\n```": "belongs in a console block",
		"```sh\nA=b kubectl get pods\n```": "belongs in a console block",
		"```bash\ndecklog list\n```":       "unknown language",
		"    decklog list":                 "unknown language",
		"```console\ndecklog list\n```":    "must begin with a command",
		"```console\n$ decklog list\n```":  "shows no command with its output",
	} {
		_, err := readManualPage("Text.\n\n" + block + "\n")
		assert.ErrorContains(t, err, want, block)
	}
}

func TestManualOutputIsComparedLineByLine(t *testing.T) {
	const printed = "NAME      WHO      WHEN\nextra\nshop web  root@ci  2027-03-04 05:06:07\n"
	for shown, want := range map[string]bool{
		"NAME  WHO  WHEN\nshop web  you@laptop  2026-12-24 09:41:07\n": true,
		"shop ...\n":            true,
		"shop\n":                false,
		"shop ...\nNAME  ...\n": false,
		"N.ME  WHO  WHEN\n":     false,
	} {
		assert.Equal(t, want, outputPattern(shown).MatchString(printed), shown)
	}
}
