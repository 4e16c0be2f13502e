package codec

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/reprise-proxy/reprise/internal/seal"
)

// A payload or a vector is stored as a byte of these bits, a checksum, and its
// content.
const (
	sealed      = 1 << iota // the content is encrypted
	checksummed             // unset only in format 1
)

const (
	contentOffset = 1 + crc32.Size
	// sealOverhead is the nonce and the tag of AES-GCM.
	sealOverhead = 12 + 16
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// overhead is how many bytes wrap adds to its content.
func overhead(key *seal.Key) int {
	if key == nil {
		return contentOffset
	}
	return contentOffset + sealOverhead
}

// wrap joins the content, encrypts it if there is a key, and ties it to label.
func wrap(label []byte, key *seal.Key, content ...[]byte) []byte {
	start := make([]byte, contentOffset)
	data := slices.Concat(append([][]byte{start}, content...)...)
	if key != nil {
		data = key.Seal(start, data[contentOffset:], label)
		data[0] = sealed
	}
	data[0] |= checksummed
	binary.LittleEndian.PutUint32(data[1:], checksum(label, data))
	return data
}

func checksum(label, data []byte) uint32 {
	sum := crc32.Update(crc32.Checksum(label, castagnoli), castagnoli, data[:1])
	return crc32.Update(sum, castagnoli, data[contentOffset:])
}

// Intact reports whether an entry has a checksum and passes it. It needs no key.
func Intact(head, payload []byte) bool {
	return len(payload) >= contentOffset && payload[0]&checksummed != 0 && binary.LittleEndian.Uint32(payload[1:]) == checksum(head, payload)
}

// unwrap checks what wrap wrote, and returns a reader of its content.
func unwrap(data, label []byte, key *seal.Key) (reader, error) {
	r := reader{data: data}
	bits := r.byte()
	if bits&checksummed != 0 {
		if sum := r.take(crc32.Size); sum != nil && binary.LittleEndian.Uint32(sum) != checksum(label, data) {
			return r, ErrDamaged
		}
	}
	if r.err != nil || bits > sealed|checksummed {
		return r, ErrDamaged
	}
	if bits&sealed != 0 {
		r.data, r.err = key.Open(r.data, label)
	}
	return r, r.err
}
