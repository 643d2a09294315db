package tail

// A Chunk is the output that followed a cursor.
type Chunk struct {
	// Raw holds the bytes as the program wrote them.
	Raw []byte
	// Next is the cursor that follows Raw.
	Next Cursor
	// Missed says that output between the cursor and Raw was lost, or that the cursor is not this stream's.
	Missed bool
	// Closed says that nothing follows Raw.
	Closed bool

	before filter
}

// Text returns Raw as valid UTF-8 that is safe to print: it holds no escape
// sequence, and no control character but newline and tab. A carriage return ends
// a line that has text on it, and a backspace erases a character of this chunk.
//
// A chunk may start or end inside a sequence or a character. No part of the
// sequence shows, and the character appears whole in the chunk that completes it.
//
// This is no emulator: text comes in the order written, wherever it was drawn.
func (c Chunk) Text() string {
	text := make([]byte, 0, len(c.Raw))
	c.before.feed(c.Raw, &text)
	return string(text)
}
