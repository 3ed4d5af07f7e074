package projector

import "github.com/decklog/decklog/events"

// Briefs copies the documents of a store that [IsBrief] accepts, so that they outlast a view of the ledger.
func Briefs(s Store) (map[string]string, error) {
	briefs := map[string]string{}
	for _, prefix := range []string{summaries, releases, clusters} {
		for doc := range s.Scan(prefix) {
			subject, err := decode[struct {
				Key events.Key `json:"key"`
				ID  string     `json:"id"`
			}](doc)
			if err != nil {
				return nil, err
			}
			name := prefix + path(subject.Key)
			if prefix == clusters {
				name = clusterName(subject.ID)
			}
			briefs[name] = string(doc)
		}
	}
	for doc := range s.Scan(sightings) {
		briefs[sightings+events.Hash(doc)] = string(doc) // they are only ever scanned
	}
	return briefs, nil
}
