// Package tail reads a terminal pane's new output by cursor. A reader gets every
// byte once, or is told that it missed some.
//
// A [Ring] holds one stream's latest bytes, [Chunk.Text] makes plain text of them,
// and a [Table] keeps a bounded number of panes attached for readers who come and go.
//
// # Copying it out
//
// This folder needs only the standard library, and so do its tests:
//
//	go mod init follow
//	cp -R "$PANEKIT/tmux/tail" tail
//	go test ./tail
//
// # Feeding it from tmux pipe-pane
//
// This main.go prints its input as plain text, and never holds up the pane:
//
//	package main
//
//	import (
//		"context"
//		"fmt"
//		"io"
//		"log"
//		"os"
//
//		"follow/tail"
//	)
//
//	func main() {
//		ring := tail.NewRing(tail.DefaultRingSize)
//		go func() {
//			_, err := io.Copy(ring, os.Stdin)
//			ring.CloseWithError(err)
//		}()
//		for chunk := (tail.Chunk{}); !chunk.Closed; {
//			var err error
//			if chunk, err = ring.Wait(context.Background(), chunk.Next); err != nil {
//				log.Fatal(err)
//			}
//			if chunk.Missed {
//				fmt.Println("[output missed]")
//			}
//			fmt.Print(chunk.Text())
//		}
//	}
//
// Give tmux the capture and the pipe in one call, so that the stream starts where
// the printed screen ends:
//
//	go build -o follow .
//	tmux capture-pane -p -t %0 \; pipe-pane -t %0 "'$PWD/follow' >'$PWD/pane.txt'"
//
// A pane has one pipe, so this replaces any other. tmux pipe-pane -t %0 ends it.
package tail
