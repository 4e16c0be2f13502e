package prefix

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/chat"
)

// pieces must each come out whole. A # stands for what varies between requests.
var pieces = []string{
	"Current time: 2027-01-02 09:#0", "Request ID: r#", "現在時刻：9時#分", "Can I return ticket #?", "Question: fare #", "Memory: seat #",
	"<user>\nseat #\n\ngold\n</user>", "## Profile\n\nSeat #.", "# Handbook\n\nRead it well.", "## Bags\n\nOne each.",
	"```go\nx := #\n\nCurrent time: 2027-01-02 09:00\n\n```", "- one #\n\n- two\n\n  more", "| a | b |\n|---|---|\n| # | 2 |",
	"Note this:\n\nFare #.", "Orders on_hold since 2026-12-0# lapse.", "Tiket yang dibayar dapat ditukar.", "払い戻しは窓口です。😀 \"\\\t.",
	manual("bag", 1) + strings.Repeat(" More of the same.", 300), manual("seat", 1) + strings.Repeat(" And so on.", 500),
}

// application is a random prompt template.
type application struct {
	system, user []string
	tools        []string
}

func randomApplication(random *rand.Rand) application {
	pick := func() (picked []string) {
		for _, i := range random.Perm(len(pieces) - 2)[:1+random.IntN(3)] {
			picked = append(picked, pieces[i])
		}
		return slices.Insert(picked, random.IntN(len(picked)+1), pieces[len(pieces)-1-random.IntN(2)])
	}
	return application{pick(), pick(), []string{"seat", "bag", "meal"}[:random.IntN(4)]}
}

func filled(template []string, n int) (texts []string) {
	for _, piece := range template {
		texts = append(texts, piece[:2]+strings.ReplaceAll(piece[2:], "#", fmt.Sprint(n)))
	}
	return texts
}

func (a application) request(random *rand.Rand, model string, n int) prompt {
	tools := slices.Clone(a.tools)
	random.Shuffle(len(tools), func(i, j int) { tools[i], tools[j] = tools[j], tools[i] })
	p := prompt{model: model, tools: tools, system: join(filled(a.system, n)...), turns: []string{join(filled(a.user, n)...)}}
	for range random.IntN(3) {
		p.turns = append(p.turns, "Yes.", question(n))
	}
	return p
}

func linesByRole(req *llm.Request) map[llm.Role][]string {
	lines := map[llm.Role][]string{}
	for _, message := range req.Messages {
		lines[message.Role] = append(lines[message.Role], strings.FieldsFunc(contentOf(message), func(r rune) bool { return r == '\n' })...)
		slices.Sort(lines[message.Role])
	}
	return lines
}

func TestTheSameBlocksComeOutAndPlanningTwiceChangesNothing(t *testing.T) {
	targets := []struct {
		profile Profile
		model   string
	}{{Generic, "m"}, {OpenAI, "gpt-4o"}, {OpenAI, "gpt-6-luna"}, {Anthropic, sonnet}, {Anthropic, "claude-opus-5-6"}, {LlamaCpp, "m"}}
	for _, format := range formats {
		moves := 0
		for seed := range uint64(90) {
			random := rand.New(rand.NewPCG(seed, 1))
			target, app := targets[seed%6], randomApplication(random)
			r := newRig(t, format, Options{Profile: target.profile, BehindHistory: seed%5 == 0})
			for n := range 4 {
				p := app.request(random, target.model, n)
				got := r.send(p)
				where := fmt.Sprintf("%s, seed %d, request %d", format.Name(), seed, n)
				sent, err := format.Parse(got.sent)
				require.NoError(t, err)
				require.Equal(t, linesByRole(sent), linesByRole(got.Request), where)
				require.ElementsMatch(t, p.tools, got.toolNames(), where)
				require.LessOrEqual(t, got.markers(), 4, where)

				plain := r.encode(got.plan.WithoutAdditions())
				for message, template := range [][]string{app.system, app.user} {
					for _, piece := range filled(template, n) {
						require.True(t, strings.Contains(contentOf(plain.Messages[message]), piece), "%s: %.40q was parted", where, piece)
					}
				}
				for _, body := range [][]byte{got.Body, plain.Body} {
					again := r.sendBody(body)
					require.Equal(t, segments(r.encode(again.plan.WithoutAdditions())), segments(mustParse(t, format, body)), where)
				}
				moves += int(number(got.text(0) != p.system || got.text(1) != p.turns[0]))
			}
		}
		assert.Greater(t, moves, 30, "too few moves to show anything")
	}
}

func mustParse(t testing.TB, format llm.Format, body []byte) *llm.Request {
	req, err := format.Parse(body)
	require.NoError(t, err)
	return req
}

func TestTextThatPointsByPositionStaysPut(t *testing.T) {
	back := []string{
		"Use what is given above.", "ABOVE is what you need.", "See the above 2 lines.", "Given the above your reply is short.", "It was mentioned\n  earlier.", "The first line is binding.",
		"Gunakan informasi di atas.", "Lihat paragraf sebelumnya.", "上記の内容を使ってください。", "前述の日時です。", "上の情報を見てください。",
		"请参考上面的内容。", "위의 내용을 보세요.", "Usa lo de arriba.", "Voir ci-dessus.", "Siehe oben.", "Выше всё сказано.", "Xem ở trên.", "انظر أعلاه.",
	}
	forward := []string{"Use the following.", "See below.", "Gunakan yang berikut.", "Lihat di bawah ini.", "以下を見てください。", "次の内容です。", "Voici le cas."}
	eachFormat(t, Options{}, func(t *testing.T, r *rig) {
		check := func(pointer string, template func(varying string) string) {
			r.tenant += "+"
			for n := range 3 {
				assert.True(t, r.send(prompt{system: template(clockAt(n)), turns: []string{"Hi"}}).unchanged(), pointer)
				assert.True(t, r.send(asking(strings.Replace(template(question(n)), policy, join("# Policy", policy), 1))).unchanged(), pointer)
			}
		}
		for _, pointer := range back {
			check(pointer, func(varying string) string { return join(varying, pointer, policy) })
			check(pointer, func(varying string) string { return join(varying, policy, pointer, handbook) })
		}
		for _, pointer := range forward {
			check(pointer, func(varying string) string { return join(pointer, varying, policy) })
			check(pointer, func(varying string) string { return join(varying, policy, pointer) })
			check(pointer, func(varying string) string { return join(varying+" "+pointer, policy) })
		}
	})
}

func TestARequestWithNothingToGainIsForwardedByteForByte(t *testing.T) {
	for profile := range Profile(len(profileNames)) {
		eachFormat(t, Options{Profile: profile}, func(t *testing.T, r *rig) {
			for n := range 3 {
				assert.True(t, r.send(prompt{model: "gpt-4o", system: join(clockAt(n), "Be brief."), turns: []string{question(n)}}).unchanged())
				ordered := prompt{tools: []string{"seat", "bag"}, system: join(policy, clockAt(n)), turns: []string{join(handbook, question(n))}}
				if profile != Anthropic {
					assert.True(t, r.send(ordered).unchanged())
				}
			}
			for _, body := range []string{`[]`, `{"messages":7,"input":7}`, `{"messages":[null,{"role":"x"}]}`, `{"messages":[{"role":"system","content":" "}]}`} {
				assert.True(t, r.sendBody([]byte(body)).unchanged())
			}
		})
	}
}

func FuzzPlanningLosesNoText(f *testing.F) {
	for _, piece := range pieces[:len(pieces)-2] {
		f.Add(piece, "\n\n")
	}
	f.Fuzz(func(t *testing.T, head, tail string) {
		r := newRig(t, chat.Format{}, Options{Profile: OpenAI, BehindHistory: len(tail)%2 == 1})
		for n := range 3 {
			text := strings.ToValidUTF8(strings.ReplaceAll(head, "#", fmt.Sprint(n))+"\n\n"+policy+tail, "")
			got := r.send(prompt{model: "gpt-5.6", system: join(clockAt(n), text), turns: []string{text}})
			wordsOf := func(req *llm.Request) (all []string) {
				for _, message := range req.Messages {
					all = append(all, strings.Fields(contentOf(message))...)
				}
				slices.Sort(all)
				return all
			}
			require.Equal(t, wordsOf(mustParse(t, r.format, got.sent)), wordsOf(got.Request))
		}
	})
}

func BenchmarkPlan(b *testing.B) {
	paragraphs := map[string]string{
		"english":  manual("fare #", 3) + "\n\n## Fees\n\n- Ask first.\n- Then charge the card that the user gave.\n\n",
		"japanese": "払い戻しは#番の窓口で受け付けています。予約番号と本人確認書類をお持ちください。手数料は運賃によって異なります。\n\n",
		"tags":     "<a><b>#</b></a>\n\n",
	}
	for _, language := range []string{"english", "japanese", "tags"} {
		for _, size := range []int{100e3, 1e6, 10e6} {
			var long strings.Builder
			for n := 0; long.Len() < size; n++ {
				long.WriteString(strings.Replace(paragraphs[language], "#", fmt.Sprint(n), 1))
			}
			text := long.String() + "Be kind to the user."
			for _, shape := range []string{"same", "clock", "question", "question-last", "unseen", "unseen-ordered"} {
				b.Run(fmt.Sprintf("%s/%s/%dKB", language, shape, size/1e3), func(b *testing.B) {
					planner := NewPlanner(Options{Profile: OpenAI})
					p := prompt{model: "gpt-5.4", system: join(clockAt(0), text), turns: []string{"Hi"}}
					switch shape {
					case "question":
						p.system, p.turns = "", []string{join("How is fare 00000000?", "# Fares", text)}
					case "question-last":
						p.system, p.turns = "", []string{join(text, "How is fare 00000000?")}
					case "same", "unseen-ordered":
						p.system = text
					}
					req := mustParse(b, chat.Format{}, p.body(chat.Format{}))
					literal := req.Messages[0].Parts[0].Literal
					serial := bytes.Index(literal, []byte("00000000?"))
					b.SetBytes(int64(size))
					var plan Plan
					for n := 0; n < 2 || b.Loop(); n++ {
						if serial >= 0 { // every question is new
							copy(literal[serial:], fmt.Sprintf("%08d", n))
						}
						tenant := "a"
						if strings.HasPrefix(shape, "unseen") { // nothing is remembered of the text
							tenant = fmt.Sprint(n)
						}
						plan = planner.Plan(tenant, req)
					}
					require.Equal(b, p.system != text && shape != "question-last", plan.Moved)
				})
			}
		}
	}
}
