package console

import "fmt"

// Colour is a terminal's code for a colour or a weight. The zero Colour is the terminal's default.
type Colour int

// The colours that decklog uses.
const (
	Bold    Colour = 1
	Faint   Colour = 2
	Red     Colour = 31
	Green   Colour = 32
	Yellow  Colour = 33
	Magenta Colour = 35
	Cyan    Colour = 36
)

// Paint returns text in the colour, or unchanged if colours are off.
func (c Colour) Paint(text string, inColour bool) string {
	if !inColour || c == 0 {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", c, text)
}
