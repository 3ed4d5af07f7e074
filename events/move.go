package events

import "slices"

// Move changes what a tag in the cluster's registry, or a branch on its git server, stands for.
type Move struct {
	// Repository is a path on that server, and Name the tag or the branch's ref.
	Repository string `json:"repository"`
	Name       string `json:"name"`
	// From and To are digests or commits. From is empty if the name does not exist.
	From string `json:"from,omitempty"`
	To   string `json:"to"`
	// Image is the full name of the image whose tag it is.
	Image string `json:"image,omitempty"`
}

func (m Move) String() string { return m.Repository + ":" + m.Name }

// Moves are those of one step, by their servers.
type Moves struct {
	Tags     []Move `json:"tags,omitempty"`
	Branches []Move `json:"branches,omitempty"`
}

// IsZero reports whether nothing moves.
func (m Moves) IsZero() bool { return len(m.Tags)+len(m.Branches) == 0 }

// Then returns the moves that have the effect of m followed by later.
func (m Moves) Then(later Moves) Moves {
	return Moves{Tags: joinMoves(m.Tags, later.Tags), Branches: joinMoves(m.Branches, later.Branches)}
}

// Reversed returns the moves that undo m.
func (m Moves) Reversed() Moves {
	return Moves{Tags: reverseMoves(m.Tags), Branches: reverseMoves(m.Branches)}
}

func joinMoves(earlier, later []Move) []Move {
	joined := slices.Clone(earlier)
	for _, move := range later {
		if i := slices.IndexFunc(joined, func(m Move) bool { return m.Repository == move.Repository && m.Name == move.Name }); i >= 0 {
			joined[i].To = move.To
		} else {
			joined = append(joined, move)
		}
	}
	return joined
}

func reverseMoves(moves []Move) []Move {
	reversed := slices.Clone(moves)
	for i, move := range moves {
		reversed[i].From, reversed[i].To = move.To, move.From
	}
	return reversed
}

// MovesAnnounced lists the existing tags or branches that a push is about to overwrite, so that they can be put back.
type MovesAnnounced struct {
	StepRef
	Moves
}

// Type implements [Payload].
func (MovesAnnounced) Type() Type { return TypeMovesAnnounced }
