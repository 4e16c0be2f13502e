package prefix

import "github.com/reprise-proxy/reprise/llm"

// scan remembers its results: reading the words is the dearest step, and the
// text that it is asked about is text that recurs.
func (d *draft) scan(text string) class {
	return d.remembered(hashText(text), func() string { return text })
}

func (d *draft) remembered(hash uint64, text func() string) class {
	p, key := d.planner, chain(d.scope, hash)
	p.mu.Lock()
	found, ok := p.scans.get(key)
	p.mu.Unlock()
	if ok {
		return found
	}
	found = words().scan(text())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.scans.put(key, found)
	return found
}

// earlierClasses reads the instructions before the current message, which may
// make data of it or point into it.
func (d *draft) earlierClasses() class {
	for ; d.scanned < d.position; d.scanned++ {
		if message := d.source.Messages[d.scanned]; message.Role == llm.System || message.Role == llm.User {
			for _, part := range message.Parts {
				if part.Kind == llm.Text {
					d.earlier |= d.remembered(hashPart(message.Role, part), part.Text)
				}
			}
		}
	}
	return d.earlier
}
