package match

import "sync"

// reader holds the buffers that an analysis needs, which are many times the
// size of its text. What a method returns lasts until that method is called
// again, so results are copied out.
type reader struct {
	scanned, standard []atom
	terms             []term
	hashes            hashes
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func newReader() *reader { return readers.Get().(*reader) }

func (r *reader) release() { readers.Put(r) }

func (r *reader) scan(text string, quotes bool) []atom {
	r.scanned = scanInto(r.scanned, text, quotes)
	return r.scanned
}

func (r *reader) respell(l *language, atoms []atom) []atom {
	r.standard = l.respellInto(r.standard, atoms)
	return r.standard
}

func (r *reader) termsOf(l *language, atoms []atom) []term {
	r.terms = l.termsInto(r.terms, atoms)
	return r.terms
}
