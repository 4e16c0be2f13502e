package proxy

// Waiting counts the clients that want the answer of a request in flight.
func (p *Proxy) Waiting() (clients int) {
	p.calls.mu.Lock()
	defer p.calls.mu.Unlock()
	for _, f := range p.calls.byKey {
		clients += f.clients
	}
	return clients
}
