package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// A duration is a flag's or a JSON string's length of time, such as 90s, 1h30m or 7d.
type duration time.Duration

func (d *duration) Set(text string) error {
	parsed, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 64)
		parsed = time.Duration(min(days, uint64(math.MaxInt64/day))) * day
	}
	if err != nil || parsed < 0 {
		return errors.New("write a length of time, such as 90s, 10m, 1h30m or 7d")
	}
	*d = duration(parsed)
	return nil
}

func (d *duration) UnmarshalText(text []byte) error { return d.Set(string(text)) }

func (*duration) Type() string { return "D" }

func (d *duration) String() string {
	if *d == 0 {
		return "0" // which help takes for no default
	}
	return strings.Replace(time.Duration(*d).String(), "m0s", "m", 1)
}

// atOnceIfZero is for options whose zero means the default, where a person's means at once.
func (d duration) atOnceIfZero() time.Duration { return max(time.Duration(d), 1) }

// brief rounds d for a table.
func brief(d time.Duration) string {
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%dd", d/day)
	case d >= time.Hour:
		return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	}
	return max(d, 0).Round(time.Second).String()
}
