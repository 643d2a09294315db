package screen

// A cell is what vt10x cannot record of a screen position: its exact style, and whether
// it is blank or half of a wide character. The zero value is a blank in the default style.
type cell uint64

const (
	colorBits = 26

	blankCell  cell = 0 << 62 // whatever character vt10x has there is stale
	narrowCell cell = 1 << 62
	leftHalf   cell = 2 << 62
	rightHalf  cell = 3 << 62
	shapeMask       = rightHalf

	// patternCell shows the E of the alignment pattern. Asking vt10x for a screenful
	// would let three bytes cost milliseconds.
	patternCell cell = 1 << 61
)

// styledCell returns a blank in the given style.
func styledCell(s Style) cell {
	return cell(s.Fg) | cell(s.Bg)<<colorBits | cell(s.Attrs)<<(2*colorBits)
}

func (c cell) shape() cell { return c & shapeMask }

func (c cell) style() Style {
	const mask = 1<<colorBits - 1
	return Style{Fg: Color(c & mask), Bg: Color(c >> colorBits & mask), Attrs: Attrs(c >> (2 * colorBits))}
}
