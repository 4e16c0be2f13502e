package local

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"os"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
)

// From https://sqlite.org/fileformat.html, for pages of 1,024 bytes.
const (
	logHeaderSize, frameHeaderSize = 32, 24
	tableLeaf, leafHeaderSize      = 0x0D, 8
	minInTree, maxInTree           = 103, 989
	overflowSize                   = pageSize - 4
)

// salvage copies the approved entries that are intact and wanted from the file
// that was set aside into a new one, and returns their keys.
func (s *Store) salvage(wanted func(*record) bool) (map[cache.Key]bool, error) {
	old, err := openPageReader(s.path(damagedFile))
	if err != nil {
		return nil, err
	}
	defer old.file.Close()
	db, err := openDatabase(s.path(databaseFile), s.opts.MaxBytes, logged, inPlace)
	if err != nil {
		return nil, err
	}
	saved := map[cache.Key]bool{}
	err = db.transact(func() (err error) {
		for cell := range old.cells {
			id, e, head, payload := old.approvedRow(cell)
			if e == nil || !wanted(newRecord(id, e, int64(len(head)+len(payload)))) {
				continue
			}
			if err = run(db.putEntry, id, head, payload); err == nil && e.Format == cache.FAQFormat {
				err = run(db.putFlag, cache.FAQFlag(e.Partition), codec.Nanos(e.Discard))
			}
			if err != nil {
				return err
			}
			saved[e.Key] = true
		}
		return nil
	})
	if err != nil {
		saved = nil
	}
	return saved, errors.Join(err, db.close())
}

// pageReader reads a damaged database page by page. SQLite would find no row below
// a broken page of its tree, and none at all without the header.
type pageReader struct {
	file   *os.File
	pages  uint32
	logged map[uint32][]byte // the pages that the log has newer
}

func openPageReader(path string) (*pageReader, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	w := &pageReader{pages: uint32(info.Size() / pageSize), logged: map[uint32][]byte{}}
	log, _ := os.ReadFile(path + "-wal") // there may be none
	pending := map[uint32][]byte{}
	for at := logHeaderSize; at+frameHeaderSize+pageSize <= len(log); at += frameHeaderSize + pageSize {
		frame := log[at:]
		if !bytes.Equal(frame[8:16], log[16:24]) { // its salt is that of an earlier log
			continue
		}
		pending[binary.BigEndian.Uint32(frame)] = frame[frameHeaderSize:][:pageSize]
		if pages := binary.BigEndian.Uint32(frame[4:]); pages > 0 { // a commit
			maps.Copy(w.logged, pending)
			clear(pending)
			w.pages = min(pages, uint32((info.Size()+int64(len(log)))/pageSize))
		}
	}
	w.file, err = os.Open(path)
	return w, err
}

// page returns zeros for what cannot be read.
func (w *pageReader) page(number uint32) []byte {
	page := w.logged[number]
	if page == nil {
		page = make([]byte, pageSize)
		_, _ = w.file.ReadAt(page, (int64(number)-1)*pageSize)
	}
	return page
}

// cells yields the start of each row of every table.
func (w *pageReader) cells(yield func(*bytes.Buffer) bool) {
	for n := range w.pages {
		page := w.page(n + 1)
		count := min(int(binary.BigEndian.Uint16(page[3:])), (pageSize-leafHeaderSize)/2)
		for i := 0; i < count && page[0] == tableLeaf; i++ {
			if !yield(bytes.NewBuffer(page[binary.BigEndian.Uint16(page[leafHeaderSize+2*i:])%pageSize:])) {
				return
			}
		}
	}
}

// approvedRow returns a nil entry unless the cell starts an approved one that
// passes its checksum. The entry has only the fields of its head.
func (w *pageReader) approvedRow(cell *bytes.Buffer) (id int64, e *cache.Entry, head, payload []byte) {
	size, id := varint(cell), varint(cell)
	inTree := minInTree + (size-minInTree)%overflowSize
	if inTree > maxInTree {
		inTree = minInTree
	}
	row := bytes.NewBuffer(bytes.Clone(cell.Next(int(inTree))))
	next := cell.Next(4)
	// A row starts with the size of its header, and a type for each column.
	var types [6]int64
	for i := range types {
		types[i] = varint(row)
	}
	column := func(i int) []byte {
		length := int(min(max(types[i]-12, 0)/2, size, int64(w.pages)*pageSize))
		for row.Len() < length && len(next) == 4 && binary.BigEndian.Uint32(next) != 0 {
			page := w.page(binary.BigEndian.Uint32(next))
			next = page[:4]
			row.Write(page[4:])
		}
		return bytes.Clone(row.Next(length))
	}
	head = column(2)
	e, err := codec.DecodeHead(head)
	if err != nil || !e.Pinned {
		return 0, nil, nil, nil
	}
	column(3) // the spacer
	if payload = column(4); !codec.Intact(head, payload) {
		return 0, nil, nil, nil
	}
	return id, e, head, payload
}

// varint reads one of SQLite's integers, of up to eight bytes.
func varint(r io.ByteReader) (n int64) {
	for range 8 {
		b, _ := r.ReadByte() // 0 at the end
		if n = n<<7 | int64(b&0x7F); b < 0x80 {
			break
		}
	}
	return n
}
