package tail

// A Cursor is an opaque position in one stream. The empty cursor is the stream's start.
type Cursor string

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
}
