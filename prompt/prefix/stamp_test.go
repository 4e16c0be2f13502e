package prefix

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/chat"
)

func TestAClockGoesLastFromTheFirstRequest(t *testing.T) {
	eachFormat(t, Options{}, func(t *testing.T, r *rig) {
		turns := []string{"Hello"}
		for n := range 3 {
			got := r.send(prompt{system: join(clockAt(n), policy), turns: turns})
			assert.Equal(t, join(policy, clockAt(n)), got.text(0))
			assert.False(t, got.plan.Added)
			turns = append(turns, "Yes.", "And then?")
		}
	})
}

func TestRecalledMemoryGoesBehindTheRules(t *testing.T) {
	for _, form := range []string{"Memory: likes %.", "<memories>\nlikes %\n\nflies often\n</memories>", "User profile:\n- likes %\n- gold"} {
		eachFormat(t, Options{}, func(t *testing.T, r *rig) {
			for n, liking := range []string{"tea", "trains", "aisles"} {
				memory := strings.ReplaceAll(form, "%", liking)
				got := r.send(prompt{system: join(clockAt(n), "You are an agent.", memory, policy), turns: []string{"Hi"}})
				if n > 0 {
					assert.Equal(t, join("You are an agent.", policy, memory, clockAt(n)), got.text(0))
				}
			}
		})
	}
}

func TestStampsAreKnownInTheirUsualForms(t *testing.T) {
	r := newRig(t, chat.Format{}, Options{})
	for _, stamp := range []string{
		"The current time is 2024-05-15 15:00:00 EST.", "Today is Saturday, January 2nd, 2027.", "Today's date: 02/01/2027",
		"2027-01-02T09:00:00.123+07:00", "[2027-01-02 09:00]", "Timestamp: 1798880400", "It is now 9:41 AM (Asia/Tokyo).",
		"**Current date and time:** Sat Jan  2 08:36:04 UTC 2027", "<current_time>2027-01-02 09:00</current_time>",
		"Request ID: 7f3a9c2e-1b7d-4c55-9f00-aaaabbbbcccc", "session_id=abc123", "requestId: r-17",
		"Now: 2027-01-02 09:00 | Trace ID: 4bf92f35", "Current time: 09:00\nUser ID: u_42",
		"Waktu saat ini: Sabtu, 2 Januari 2027 pukul 09.00 WIB", "Tanggal hari ini: 2027-01-02",
		"現在時刻：2027年1月2日 9時00分", "現在の日時は2027/01/02 09:00です。", "今日は2027年1月2日（土曜日）です。", "当前时间：2027-01-02 09:00",
		"Fecha y hora actual: 2027-01-02 09:00", "Aktuelle Uhrzeit: 09:00", "Текущее время: 09:00",
	} {
		for _, gap := range []string{"\n\n", "\n"} {
			got := r.send(prompt{system: stamp + gap + policy, turns: []string{"Hi"}})
			assert.True(t, got.text(0) == join(policy, stamp), "%q", stamp+gap)
		}
	}
}

func TestAClockMovesPastTextThatOnlyLooksRisky(t *testing.T) {
	r := newRig(t, chat.Format{}, Options{})
	for _, rest := range []string{
		join("Follow the rules below.", policy),
		join("Orders above $50 and bags above 23 kg need approval.", policy),
		join("Fees above your allowance come on top of the fare.", "Cek transaksi sebelumnya.", policy),
		join("1000円以上の注文は配送先の確認が必要です。", policy),
		join("- Be brief.", "- Be kind.", policy),
		join("Greet people as <name> and think in <thinking> tags.", policy),
		join("```\nunbalanced <b> and\n\n~~~\n```", policy),
		join("## Rules", policy, "　全角の字下げ。"),
	} {
		r.tenant += "+"
		assert.True(t, r.send(prompt{system: join(clockAt(1), rest), turns: []string{"Hi"}}).text(0) == join(rest, clockAt(1)), rest[:40])
	}
	for _, c := range []struct{ before, moved, after string }{
		{"You are an agent.", clockAt(1), policy},
		{"# Role\nYou are an agent.", clockAt(1), join("# Bags", policy)},
		{"# Airline policy\n\nYou are an agent.", clockAt(1), join("## Bags", policy)},
		{"You are an agent.", "## Current time\n2027-01-02 09:00", join("## Bags", policy)},
	} {
		r.tenant += "+"
		got := r.send(prompt{system: join(c.before, c.moved, c.after), turns: []string{"Hi"}})
		assert.True(t, got.text(0) == join(c.before, c.after, c.moved), c.before+c.moved)
	}
	titled := func(clock string) prompt {
		return prompt{system: join("# Airline policy", clock, "You are an agent.", "## Bags", policy), turns: []string{"Hi"}}
	}
	assert.False(t, r.send(titled(clockAt(0))).plan.Moved, "it may be the policy's own date")
	assert.Equal(t, join("# Airline policy", "You are an agent.", "## Bags", policy, clockAt(1)), r.send(titled(clockAt(1))).text(0))
	intro := "You are an agent.\nKnowledge cutoff: 2026-06"
	assert.Equal(t, join(intro, policy, clockAt(1)), r.send(prompt{system: join(intro+"\n"+clockAt(1), policy), turns: []string{"Hi"}}).text(0))
	r.tenant += "+"
	padded := r.send(prompt{system: "\n  " + join(clockAt(1), "  "+policy) + " \n", turns: []string{"Hi"}})
	assert.Equal(t, "\n  "+join(policy, "  "+clockAt(1))+" \n", padded.text(0))
	r.tenant += "+"
	crlf := strings.ReplaceAll(policy, "\n", "\r\n")
	assert.Equal(t, crlf+"\r\n\r\n"+clockAt(1), r.send(prompt{system: clockAt(1) + "\r\n\r\n" + crlf, turns: []string{"Hi"}}).text(0))
}

func TestWhatIsNotAFreeStandingStampStays(t *testing.T) {
	now := clockAt(1)
	for name, system := range map[string]string{
		"dated rule":        join("From 2027-03-01, orders that are on_hold are cancelled at 17:00.", policy),
		"rule about today":  join("As of today, 2027-01-02, refunds stop.", policy),
		"inside a sentence": now + "\nand the office closes soon. " + policy,
		"inside a block":    "The server last said\n" + now + "\n" + policy,
		"lines of a log":    "You are an agent.\nThe log says:\nThe server started.\n" + now + "\n" + policy,
		"id in a record":    "A bag was lost.\nName: Ana\nCustomer ID: 41\n\n" + policy,
		"id of a record":    "ID: 41\nName: Aisle seat\n\n" + policy,
		"many placeholders": join("Use <doc> "+strings.Repeat("a <name> b ", 99), now, "</doc>", policy),
		"fence":             join("```", now, "```", policy),
		"longer fence":      join("````\n```", now, "```\n````", policy),
		"triple quotes":     join(`Quote """`, now, `"""`, policy),
		"element":           join("Use <context>", now, "</context>", policy),
		"nested element":    join("<doc><doc>", "</doc>", now, "</doc>", policy),
		"comment":           join("<!-- off", now, "-->", policy),
		"list":              join("1. Greet.", now, "2. Help.", policy),
		"list item":         join("- "+now, "- Be kind.", policy),
		"table":             join("| "+now+" |\n|---|", policy),
		"heading":           join("## Opening hours", now, policy),
		"own heading":       join("# Current time", now, "## Rules", policy),
		"in a section":      join("## Shop", "It sells tea.", now, policy),
		"underlined":        join("Deadline\n--------", now, policy),
		"caption":           join("Last backup", now, policy),
		"lead-in":           join("The server reports:", now, policy),
		"Japanese lead-in":  join("サーバーの報告：", now, policy),
		"sequel":            join(now, "However, the shop keeps its own time.", policy),
		"letter":            "Date: 2027-01-02\nFrom: Ana\n\n" + policy,
		"diary":             join("2027-01-01 09:00", policy, "2027-01-02 09:00", handbook),
		"examples":          join("See how it goes.", now, "Say good morning.", clockAt(2), policy),
		"data":              join(now, "Translate the following into French.", policy),
		"open fence":        join(now, policy, "```"),
		"open element":      join(now, "<document>", policy),
		"closing lead-in":   join(now, policy, "The customer writes:"),
		"closing pointer":   join(now, policy, "Answer the question below."),
		"too little":        join(now, manual("baggage", 3)),
		"lone surrogate":    join(now, policy, "BROKEN"),
	} {
		t.Run(name, func(t *testing.T) {
			eachFormat(t, Options{}, func(t *testing.T, r *rig) {
				body := string(prompt{system: system, turns: []string{"Hi"}}.body(r.format))
				for n := range 4 {
					edit := strings.NewReplacer("BROKEN", `\ud800`, now, clockAt(10+n))
					got := r.sendBody([]byte(edit.Replace(body)))
					// Once it is seen to vary, all that stands before the policy may move as one.
					head, _, _ := strings.Cut(edit.Replace(system), "\n\nStaff")
					assert.True(t, got.unchanged() || n > 0 && head != clockAt(10+n) && strings.HasSuffix(got.text(0), head), "request %d", n)
				}
			})
		})
	}
}

func TestPartsAndMessagesMoveWholeAndKeepTheirRoles(t *testing.T) {
	r := newRig(t, chat.Format{}, Options{})
	rules := string(llm.TextPart(policy).Literal)
	stampPart, rulesPart := `{"type":"text","text":"`+clockAt(1)+`"}`, `{"text":`+rules+`,"type":"text"}`
	user := `{"role":"user","content":"Hi"}`
	body := func(messages ...string) string {
		return `{"model":"m","messages":[` + strings.Join(messages, ",") + `]}`
	}

	got := r.sendBody([]byte(body(`{"role":"system","content":[`+stampPart+`,`+rulesPart+`]}`, user)))
	assert.Equal(t, body(`{"role":"system","content":[`+rulesPart+`,`+stampPart+`]}`, user), string(got.Body))

	first, second := `{"role":"system","content":"`+clockAt(1)+`"}`, `{"role":"developer", "content":`+rules+`}`
	assert.Equal(t, body(second, first, user), string(r.sendBody([]byte(body(first, second, user))).Body))

	fenced := `{"role":"system","content":[{"type":"text","text":"<doc>"},` + stampPart + `,{"type":"text","text":"</doc>"},` + rulesPart + `]}`
	assert.True(t, r.sendBody([]byte(body(fenced, user))).unchanged())
}

func TestNoLateSystemMessageUnlessTheUpstreamIsKnownToTakeOne(t *testing.T) {
	turns := []string{"Hi", "Hello.", "My bag is lost."}
	for _, c := range []struct {
		options Options
		model   string
		late    bool
	}{
		{Options{Profile: OpenAI}, "gpt-4.1", false},
		{Options{Profile: Generic, BehindHistory: true}, "gpt-4.1", false},
		{Options{Profile: Anthropic, BehindHistory: true}, "claude-sonnet-4-6", false},
		{Options{Profile: OpenRouter, BehindHistory: true}, "anthropic/claude-sonnet-4.6", false},
		{Options{Profile: Azure, BehindHistory: true}, "mistral-large", false},
		{Options{Profile: OpenAI, BehindHistory: true}, "gpt-4.1", true},
		{Options{Profile: LlamaCpp, BehindHistory: true}, "local", true},
	} {
		r := newRig(t, chat.Format{}, c.options)
		got := r.send(prompt{model: c.model, system: join(clockAt(1), policy), turns: turns})
		if !c.late {
			assert.Len(t, got.Messages, 4, "%+v", c)
			continue
		}
		require.Len(t, got.Messages, 5)
		assert.Equal(t, llm.System, got.Messages[4].Role)
		assert.Equal(t, []string{policy, clockAt(1)}, []string{got.text(0), got.text(4)})
		assert.True(t, got.plan.Added)

		retry := r.encode(got.plan.WithoutAdditions())
		assert.Len(t, retry.Messages, 4)
		assert.Equal(t, join(policy, clockAt(1)), retry.Messages[0].Text())
		r.planner.Refused(r.tenant, c.model)
		assert.Equal(t, retry.Body, r.sendBody(got.sent).Body)
	}
}

func TestAClockIsNotLeftBehindInAStoredResponse(t *testing.T) {
	r := newRig(t, formats[1], Options{Profile: OpenAI, BehindHistory: true})
	p := prompt{model: "gpt-4.1", system: join(clockAt(1), policy), turns: []string{"Hi"}}
	assert.Equal(t, clockAt(1), r.send(p).lastText())
	p.extra = map[string]any{"store": true}
	assert.Equal(t, "Hi", r.send(p).lastText())
}
