package screen

import "github.com/charmbracelet/x/ansi"

// applySGR returns the pen after a CSI m sequence.
func applySGR(pen Style, params ansi.Params) Style {
	if len(params) == 0 {
		return Style{}
	}
	for len(params) > 0 {
		// Parameters joined by colons are one attribute.
		n := 1
		for n < len(params) && params[n-1].HasMore() {
			n++
		}
		switch code := paramAt(params, 0); {
		case code == 38:
			n = readColor(&pen.Fg, params, n)
		case code == 48:
			n = readColor(&pen.Bg, params, n)
		case code == 58:
			n = readColor(new(Color), params, n)
		case code == 4 && n > 1 && paramAt(params, 1) == 0:
			pen.Attrs &^= Underline
		default:
			pen = applySimpleSGR(pen, code)
		}
		params = params[min(n, len(params)):]
	}
	return pen
}

func applySimpleSGR(pen Style, code int) Style {
	switch {
	case code == 0:
		return Style{}
	case code >= 30 && code <= 37:
		pen.Fg = Palette(uint8(code - 30))
	case code >= 90 && code <= 97:
		pen.Fg = Palette(uint8(code - 90 + 8))
	case code == 39:
		pen.Fg = 0
	case code >= 40 && code <= 47:
		pen.Bg = Palette(uint8(code - 40))
	case code >= 100 && code <= 107:
		pen.Bg = Palette(uint8(code - 100 + 8))
	case code == 49:
		pen.Bg = 0
	case code == 21:
		pen.Attrs |= Underline
	case code == 22:
		pen.Attrs &^= Bold | Dim
	case code > 22:
		pen.Attrs &^= attrSetBy(code - 20)
	default:
		pen.Attrs |= attrSetBy(code)
	}
	return pen
}

func attrSetBy(code int) Attrs {
	switch code {
	case 1:
		return Bold
	case 2:
		return Dim
	case 3:
		return Italic
	case 4:
		return Underline
	case 7:
		return Reverse
	case 9:
		return Strike
	}
	return 0
}

// readColor reads the colour that params starts with, of which the first joined are
// linked by colons, and returns how many parameters it spans. A bad colour leaves c alone.
func readColor(c *Color, params ansi.Params, joined int) int {
	const rgb, palette = 2, 5
	kind, n := paramAt(params, 1), joined
	switch {
	case joined > 1:
	case kind == rgb:
		n = 5
	case kind == palette:
		n = 3
	default:
		n = 2
	}
	if n > len(params) {
		return n
	}
	switch {
	case kind == palette && n >= 3:
		if index := paramAt(params, 2); index <= 255 {
			*c = Palette(uint8(index))
		}
	case kind == rgb && n >= 5:
		// The longer colon form has a colour space before the components.
		first := min(n-3, 3)
		if r, g, b := paramAt(params, first), paramAt(params, first+1), paramAt(params, first+2); r|g|b <= 255 {
			*c = RGB(uint8(r), uint8(g), uint8(b))
		}
	}
	return n
}
