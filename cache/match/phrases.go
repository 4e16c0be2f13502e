package match

// phrases finds the longest listed run of atoms. It is a trie whose nodes are
// keyed by a hash of the path to them. The zero value is empty.
type phrases[T any] struct {
	nodes map[uint64]*node[T]
	// sieve has a bit set for each node. Most paths lead nowhere, and it says so
	// at a fraction of the map's cost.
	sieve [sieveWords]uint64
}

type node[T any] struct {
	value  T
	listed bool
	longer bool // some phrase continues from here
}

const sieveWords = 512

func sieveBit(path uint64) (word, mask uint64) { return path / 64 % sieveWords, 1 << (path % 64) }

func extend(path uint64, a *atom) uint64 { return path*0x9e3779b97f4a7c15 + a.hash }

// at returns the value of a phrase, adding the phrase if it is new.
func (p *phrases[T]) at(phrase []atom) *T {
	if p.nodes == nil {
		p.nodes = map[uint64]*node[T]{}
	}
	var path uint64
	var n *node[T]
	for i := range phrase {
		if n != nil {
			n.longer = true
		}
		path = extend(path, &phrase[i])
		if n = p.nodes[path]; n == nil {
			n = new(node[T])
			word, mask := sieveBit(path)
			p.nodes[path], p.sieve[word] = n, p.sieve[word]|mask
		}
	}
	n.listed = true
	return &n.value
}

// longest returns the value and length of the longest phrase that starts atoms.
func (p *phrases[T]) longest(atoms []atom) (value *T, length int) {
	var path uint64
	for i := range atoms {
		path = extend(path, &atoms[i])
		if word, mask := sieveBit(path); p.sieve[word]&mask == 0 {
			break
		}
		n := p.nodes[path]
		if n == nil {
			break
		}
		if n.listed {
			value, length = &n.value, i+1
		}
		if !n.longer {
			break
		}
	}
	return value, length
}
