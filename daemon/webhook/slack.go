package webhook

import (
	"fmt"
	"regexp"
	"strings"
)

// The most bytes of the block with the details and of the block with the next steps, once they are escaped.
// With the heading they stay under the 4,000 characters at which chat servers split a message, and so a block.
const (
	maxDetails = 1700
	maxNext    = 1400
	maxInline  = 150
)

type slackMessage struct {
	Text string `json:"text"`
	// These are false, so that the chat server does not fetch the CI run's page.
	UnfurlLinks bool `json:"unfurl_links"`
	UnfurlMedia bool `json:"unfurl_media"`
}

// plainURL matches a link that shows where it leads, and has no character that is markup to a chat server.
var plainURL = regexp.MustCompile(`^https?://[\w.:-]+/[\w./%?=&#+-]{0,200}$`)

// slackText words a clean message. All that users wrote stands in code spans and blocks, which are the
// same in Slack's markup and in Markdown, and within which neither has any other markup.
func slackText(m Message) string {
	lines := []string{m.headline(inline(m.label()), inline(m.ClusterName)) + "."}
	if plainURL.MatchString(m.CIRun) {
		lines = append(lines, "CI run: "+strings.ReplaceAll(m.CIRun, "&", "&amp;"))
	} else if m.CIRun != "" {
		lines = append(lines, "CI run: "+inline(m.CIRun))
	}

	var details []string
	add := func(label, text string) {
		if text != "" {
			details = append(details, label+": "+text)
		}
	}
	if !m.Time.IsZero() { // an outage may have delayed the message, and its advice with it
		add("When", m.Time.UTC().Format("2006-01-02 15:04:05 UTC"))
	}
	add("By", m.By)
	add("Version", m.Version)
	if m.Topic == Succeeded || m.Topic == Drifted {
		add("Result", m.Cause)
	} else {
		add("Reason", string(m.Reason))
		add("Cause", m.Cause)
	}
	add("Settling", m.Settling)
	add("Note", m.Note)
	details = append(details, m.Drift...)
	if m.MoreDrift > 0 {
		details = append(details, fmt.Sprintf("and %d more", m.MoreDrift))
	}
	if len(details) > 0 {
		lines = append(lines, block(details, maxDetails))
	}
	if len(m.Next) > 0 {
		lines = append(lines, "What to do:", block(m.Next, maxNext))
	}
	return strings.Join(lines, "\n")
}

func inline(text string) string { return "`" + cut(literal(text), maxInline) + "`" }

// block cuts the longest lines first, so that a long cause pushes out neither a command nor the lines after it.
func block(lines []string, most int) string {
	for limit := most; ; limit = limit * 9 / 10 {
		fitted := make([]string, len(lines))
		for i, text := range lines {
			fitted[i] = cut(literal(text), limit)
		}
		if text := strings.Join(fitted, "\n"); len(text) <= most {
			return "```\n" + text + "\n```"
		}
	}
}

const zeroWidthSpace = "\u200b"

var (
	escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'", "://", ":"+zeroWidthSpace+"//")
	// live matches the start of a mention and of a link without a scheme. An @ within a word, as in a context's name, is neither.
	live = regexp.MustCompile(`(?i)(?:^|[^a-z0-9])(?:@+|www)`)
)

// literal keeps text from ending its code span, and from being a mention or a link. Some chat servers look for those in code too.
func literal(text string) string {
	return live.ReplaceAllString(escaper.Replace(text), "${0}"+zeroWidthSpace)
}
