package tmux

// PretendDescendantOf makes b believe that this process was started by pids.
func (b *Backend) PretendDescendantOf(pids ...int) {
	b.lineage = func() ([]int, error) { return pids, nil }
}

// SocketPath returns where b's server listens, or would.
func (b *Backend) SocketPath() (string, error) {
	s, err := locate(b.address)
	if err != nil {
		return "", err
	}
	return s.socket, nil
}

// FilesPath returns the directory of b's launches and pastes.
func (b *Backend) FilesPath() (string, error) {
	s, err := locate(b.address)
	if err != nil {
		return "", err
	}
	return s.files, nil
}

// Stalled reports whether b has noticed that its server is silent.
func (b *Backend) Stalled() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.controlSession != nil && b.controlSession.conn.Stalled()
}

// DefaultPatience undoes the longer one that the tests give their backends.
const DefaultPatience = defaultPatience
