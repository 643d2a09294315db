// Package sample makes the text that benchmarks print.
package sample

import (
	"fmt"
	"strings"
)

// Formats for [Lines].
const (
	PlainLog    = "%08d INFO request served path=/api/items status=200 elapsed=%dms cache=hit\n"
	ColouredLog = "\x1b[2m%08d\x1b[0m \x1b[1;32mINFO\x1b[0m request served path=/api/items elapsed=\x1b[33m%dms\x1b[0m\n"
	WideLog     = "%08d 要求を処理しました。経過時間は%dミリ秒で、結果は正常です。\n"
)

// Lines returns at least size bytes of lines, no two the same.
func Lines(format string, size int) string {
	var log strings.Builder
	for i := 0; log.Len() < size; i++ {
		fmt.Fprintf(&log, format, i, i*7919%1000)
	}
	return log.String()
}

// Prose returns exactly size bytes of lines, the last of them whole.
func Prose(size int) string {
	return Lines("Paragraph %d says that the change is sound, but that test %d is slow.\n", size)[:size-2] + ".\n"
}

// Words returns one line of exactly width characters.
func Words(width int) string { return strings.ReplaceAll(Prose(width+1), "\n", " ")[:width] }

// AsPrinted is text as it leaves a terminal.
func AsPrinted(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

// InputBox draws a box and a footer as Claude Code does.
func InputBox(footer string) string {
	rule := strings.Repeat("─", 40)
	return "\n" + rule + "\n❯ \n" + rule + "\n  " + footer
}
