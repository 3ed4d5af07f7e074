package podlog

import "sync"

// Memory is what the followers of one operation share. Its zero value is ready, and safe for concurrent use.
type Memory struct {
	mu sync.Mutex
	// positions holds how far each container's log has been shown.
	positions map[containerKey]position
	// silent holds the nodes that have left a request for a log unanswered, so that only one hook is held up by each.
	silent map[string]bool
}

func (m *Memory) position(key containerKey) position {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.positions[key]
}

func (m *Memory) setPosition(key containerKey, p position) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.positions == nil {
		m.positions = map[containerKey]position{}
	}
	m.positions[key] = p
}

func (m *Memory) isSilent(node string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.silent[node]
}

func (m *Memory) setSilent(node string, silent bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.silent == nil {
		m.silent = map[string]bool{}
	}
	m.silent[node] = silent
}
