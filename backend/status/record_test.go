package status

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func spoolLines(text string) string { return strings.ReplaceAll(text, "|", separator) }

func FuzzAnySpoolFoldsSafelyAndSurvivesACheckpoint(f *testing.F) {
	f.Add(spoolLines("1|hook|idle||||s||||.\n1|report-agent|working|s|a|3|x|b| 9:5:1:0 8:4:0:0 1:1:0:0|hi|.\n" +
		"1|report-agent|blocked|s|a|1|y|b| 11:7:1:0 10:6:1:0 1:1:0:0||.\n1|release-agent||s|a|4||b|||."))
	f.Add(spoolLines("1|report-agent-session||s|a||x|| 1:2||.\n1|report-agent|idle|s|a|99999999999999999999|||||."))
	f.Fuzz(func(t *testing.T, spool string) {
		var live, restarted ledger
		for line := range strings.SplitSeq(spool, "\n") {
			r, ok := parseRecord(line)
			if !ok {
				continue
			}
			was := live.Report
			live.apply(r)
			restarted.apply(r)
			saved, err := json.Marshal(restarted)
			if restarted = (ledger{}); err != nil || json.Unmarshal(saved, &restarted) != nil || restarted.Report != live.Report {
				t.Fatalf("after a checkpoint %+v, otherwise %+v (%v)", restarted.Report, live.Report, err)
			}
			now := live.Report
			if now != was && now.Seq != was.Seq+1 || now.Worked > now.Seq || !utf8.ValidString(now.Message) || len(live.Orders) > maxRemembered {
				t.Fatalf("%q turned %+v into %+v", line, was, now)
			}
		}
	})
}

func TestStartTimesOfAnEarlierBootDoNotMakeALaunchOld(t *testing.T) {
	var l ledger
	for _, line := range []string{
		"1|report-agent|working|s|a|7||boot1| 901:9001:1:0 900:9000:0:0 1:1:0:0||.",
		"1|report-agent|idle|s|a|1||boot2| 51:501:1:0 50:500:0:0 1:1:0:0||.",
	} {
		r, _ := parseRecord(spoolLines(line))
		l.apply(r)
	}
	if want := (Report{State: Idle, Seq: 2, Worked: 1}); l.Report != want {
		t.Errorf("got %+v, want %+v", l.Report, want)
	}
}
