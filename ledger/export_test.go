package ledger

// PageEvents is how many events one read transaction covers.
const PageEvents = pageEvents

// Waiting returns how many appends wait for the next commit.
func (l *Ledger) Waiting() int {
	l.appends.mu.Lock()
	defer l.appends.mu.Unlock()
	return len(l.appends.waiting)
}

// IndexBatch is how many entries one commit adds to a new index.
const IndexBatch = indexBatch
