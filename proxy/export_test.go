package proxy

// Waiting counts the clients that want the answer of a request in flight.
func (p *Proxy) Waiting() (clients int) {
	p.flights.mu.Lock()
	defer p.flights.mu.Unlock()
	for _, f := range p.flights.byKey {
		clients += f.waiting
	}
	return clients
}
