package rawjson

// maxNames bounds the comparison of every name with every other.
const maxNames = 64

// HasAmbiguousNames reports whether parsers could disagree on which member of
// an object a name means. That is so where a name is escaped or not ASCII, and
// where two are equal but for case, dashes and underscores. An object with more
// members than any message or request has is not examined, and counts too.
func (v Value) HasAmbiguousNames() bool {
	if !v.IsObject() {
		return false
	}
	seen := make([]uint64, 0, maxNames)
	for member := range v.All() {
		// Two names with one hash merely make an object count as ambiguous.
		var folded uint64
		for _, c := range member.Name() {
			if c == '\\' || c >= 0x80 {
				return true
			}
			if c != '_' && c != '-' {
				folded = folded*131 + uint64(c|0x20)
			}
		}
		for _, other := range seen {
			if other == folded {
				return true
			}
		}
		if len(seen) == maxNames {
			return true
		}
		seen = append(seen, folded)
	}
	return false
}
