package tail

import (
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
)

// A Cursor is an opaque position in one stream. The empty cursor is the stream's start.
// It is made of letters and digits, and can be stored or passed as an argument.
type Cursor string

// A cursor is a stream id, an offset and their checksum, in hex. Without the
// checksum a damaged offset would skip or repeat bytes unnoticed.
const (
	cursorBody = 8 + 8
	cursorSize = cursorBody + crc32.Size
)

func makeCursor(stream, offset uint64) Cursor {
	b := make([]byte, 0, cursorSize)
	b = binary.BigEndian.AppendUint64(b, stream)
	b = binary.BigEndian.AppendUint64(b, offset)
	b = binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
	return Cursor(hex.EncodeToString(b))
}

// offsetIn returns the cursor's offset, if it is a cursor of that stream.
func (c Cursor) offsetIn(stream uint64) (offset uint64, ok bool) {
	if c == "" {
		return 0, true
	}
	if len(c) != hex.EncodedLen(cursorSize) {
		return 0, false
	}
	b, err := hex.DecodeString(string(c))
	if err != nil || binary.BigEndian.Uint64(b) != stream ||
		binary.BigEndian.Uint32(b[cursorBody:]) != crc32.ChecksumIEEE(b[:cursorBody]) {
		return 0, false
	}
	return binary.BigEndian.Uint64(b[8:]), true
}
