package screen

// The bits of a Color above its 24-bit value say what kind it is.
const (
	paletteColor Color = 1 << 24
	rgbColor     Color = 2 << 24
)

// Palette returns an entry of the 256-colour palette. SGR 30-37 are entries 0-7, and 90-97 are 8-15.
func Palette(index uint8) Color { return paletteColor | Color(index) }

// RGB returns a direct colour. It equals no palette entry.
func RGB(r, g, b uint8) Color { return rgbColor | Color(r)<<16 | Color(g)<<8 | Color(b) }

// Palette returns c's index, and whether c is a palette entry.
func (c Color) Palette() (index uint8, ok bool) {
	if c&paletteColor == 0 {
		return 0, false
	}
	return uint8(c), true
}

// RGB returns c's components, and whether c is a direct colour.
func (c Color) RGB() (r, g, b uint8, ok bool) {
	if c&rgbColor == 0 {
		return 0, 0, 0, false
	}
	return uint8(c >> 16), uint8(c >> 8), uint8(c), true
}
