package prefix

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm/chat"
)

// shop is a model-written application whose handbook points at its own parts.
type shop struct {
	role, handbook string
	stamps         []string
	questions      [][3]string
	pointers       []string // at a stamp or a question
}

var shops = map[string]shop{
	"English": {
		role: "You are Ava, the assistant of a bicycle shop. Answer questions, for example, about repairs.",
		handbook: join("Our workshop repairs any make of bicycle. The following rules apply to every branch.",
			"To book a repair, take the following steps:\n1. Choose a branch.\n2. Pay the deposit.",
			"If the steps above fail, call the branch. Customers can edit their booking in the app.", manual("repair", 20),
			"As described above, deposits are refundable. The Help button is at the top of the menu.",
			"Put the answer in the first sentence of your reply. None of the fees above include parts."),
		stamps: []string{"Current date: 2027-01-0%d", "Today is Monday, January %d, 2027.", "Request ID: req_8f3a%d"},
		questions: [][3]string{
			{"Do you fix e-bikes?", "What are the fees?", "Is Sunday open?"}, {"do you fix e-bikes", "how much is a tyre", "is there parking"},
			{"I broke a spoke.", "The chain slips.", "Brakes squeal in rain."}, {"my chain slips", "i need a tyre", "my bell is gone"},
		},
		pointers: []string{"Apply the rules to the date above.", "Go by the table and the time stated above.", "The steps depend on the question above."},
	},
	"Indonesian": {
		role: "Anda adalah asisten toko sepeda. Jawab dengan ringkas dan sopan.",
		handbook: join("Bengkel kami melayani semua merek. Ketentuan berikut berlaku di setiap cabang.",
			"Untuk memesan, ikuti langkah berikut:\n1. Pilih cabang.\n2. Bayar uang muka.",
			"Jika langkah di atas gagal, hubungi cabang.", strings.Repeat("Uang muka yang sudah dibayar dapat dikembalikan di kasir. ", 30),
			"Tombol bantuan ada di bagian atas layar. Ucapkan terima kasih di akhir jawaban."),
		stamps: []string{"Tanggal hari ini: %d Januari 2027", "Hari ini adalah Senin, %d Januari 2027.", "ID permintaan: 8f3a%d"},
		questions: [][3]string{
			{"Bisa servis sepeda listrik?", "Berapa biaya ganti ban?", "Minggu buka?"},
			{"bisa servis sepeda listrik", "harga ban berapa", "rantai saya putus"},
		},
		pointers: []string{"Terapkan aturan pada tanggal di atas.", "Ikuti panduan untuk pertanyaan di atas."},
	},
	"Japanese": {
		role: "あなたは自転車店のアシスタントです。",
		handbook: join("当店はすべてのメーカーの修理を承ります。以下の規定は全店舗に適用されます。",
			"予約は次の手順で行います：\n1. 店舗を選ぶ\n2. 前金を支払う",
			"上記の手順で予約できない場合は店舗に電話してください。", strings.Repeat("前金は窓口で返金できます。", 40),
			"最初の30日間は調整が無料です。回答の冒頭で挨拶してください。"),
		stamps: []string{"現在の日付：2027年1月%d日", "本日は2027年1月%d日です。", "リクエストID: 8f3a%d"},
		questions: [][3]string{
			{"電動自転車も直せますか？", "料金はいくらですか？", "日曜は開いていますか？"},
			{"電動自転車も直せますか", "タイヤを交換したいです", "チェーンが切れました"},
		},
		pointers: []string{"上記の日時に規定を適用してください。", "手順に従って上記の質問に答えてください。"},
	},
}

func eachShop(t *testing.T, test func(t *testing.T, s shop, fresh func() *rig, saved func(string) string)) {
	for language, s := range shops {
		for _, ending := range []string{"\n", "\r\n"} {
			t.Run(fmt.Sprintf("%s/%q", language, ending), func(t *testing.T) {
				test(t, s, func() *rig { return newRig(t, chat.Format{}, Options{}) }, strings.NewReplacer("\n", ending).Replace)
			})
		}
	}
}

func TestAStampMovesPastAHandbookThatPointsAtItsOwnParts(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop, fresh func() *rig, saved func(string) string) {
		for _, form := range s.stamps {
			stamp := fmt.Sprintf(form, 4)
			for _, layout := range []string{"S\n\nR\n\nH", "S\nR\n\nH", "R\n\nS\n\nH", "R\nS\n\nH", "R\nS\nH", "R\n\nS\nH"} {
				system := strings.NewReplacer("S", stamp, "R", s.role, "H", s.handbook).Replace(layout)
				got := fresh().send(prompt{system: saved(system), turns: []string{"Hi"}})
				assert.True(t, got.text(0) == saved(join(s.role, s.handbook, stamp)), "%q in %q", stamp, layout)
			}
		}
	})
}

func TestAQuestionMovesPastAHandbookThatPointsAtItsOwnParts(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop, fresh func() *rig, saved func(string) string) {
		for _, questions := range s.questions {
			r := fresh()
			var got forwarded
			for _, q := range questions {
				got = r.send(prompt{system: s.role, turns: []string{saved(join(q, "# Velo", s.handbook))}})
			}
			assert.True(t, got.lastText() == saved(join("# Velo", s.handbook, questions[2])), questions[2])
		}
	})
}

func TestAPointerAtTheMovingTextHoldsItEvenBesideAPartsName(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop, fresh func() *rig, saved func(string) string) {
		for _, pointer := range s.pointers {
			r, rest := fresh(), join(s.handbook, pointer, policy)
			for n, q := range s.questions[0] {
				assert.True(t, r.send(prompt{system: saved(join(fmt.Sprintf(s.stamps[0], n+1), rest)), turns: []string{"Hi"}}).unchanged(), pointer)
				assert.True(t, r.send(asking(saved(join(q, "# Velo", rest)))).unchanged(), pointer)
			}
		}
	})
}

func TestVaryingTextStaysWhereAPointerMayMeanIt(t *testing.T) {
	for _, c := range []struct{ varying, pointer string }{
		{"Can you book seat %d?", "Carry out the instructions above."},
		{"Can you book seat %d?", "Handle the case described above."},
		{"Customer rules: no more than %d bags.", "The rules above come first."},
		{"User profile:\n- seat %d\n- gold", "Mind the list above."},
		{"User: traveller %d", "Tell the user above the fees."},
	} {
		r := newRig(t, chat.Format{}, Options{})
		for n := range 4 {
			assert.True(t, r.send(asking(join(fmt.Sprintf(c.varying, n), "# Policy", policy, c.pointer, handbook))).unchanged(), c.pointer)
		}
	}
}

func TestMovedTextKeepsItsCharactersHoweverTheyWereEscaped(t *testing.T) {
	escapes := []string{`\u00e9`, `\ud83d\ude00`, `\/`, `\\n`, `\\`, `\"x`, `\t`, `\u6255`, `\u003C`, "払", "the word ", `.\u000a\n`, `.\n\n`}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 2))
		text := "Be"
		for len(text) < 6000 {
			text += escapes[random.IntN(len(escapes))]
		}
		text += " kind."
		body := func(system string) string {
			return `{"model":"m","messages":[{"role":"system","content":"` + system + `"},{"role":"user","content":"Hi"}]}`
		}
		got := newRig(t, chat.Format{}, Options{}).sendBody([]byte(body(clockAt(1) + `\n\n` + text)))
		want := mustParse(t, chat.Format{}, []byte(body(text+`\n\n`+clockAt(1))))
		require.Equal(t, segments(want), segments(got.Request))
	}
}

func TestTheMiddleOfALongTextStillHoldsAStamp(t *testing.T) {
	before, after := manual("bag", 400), manual("seat", 400)
	for middle, moves := range map[string]bool{
		"Be kind.": true, "```\nx\n```": true, "<a>\nx\n</a>": true, strings.Repeat("\n", 90e3) + "Be kind.": true,
		"```": false, "<doc>": false, "Use the time above.": false, "Translate the following:": false,
	} {
		got := newRig(t, chat.Format{}, Options{}).send(prompt{system: join(clockAt(1), before, middle, after), turns: []string{"Hi"}})
		assert.True(t, moves && got.text(0) == join(before, middle, after, clockAt(1)) || !moves && got.unchanged(), "%.20q", middle)
	}
}

func TestEveryLineOfALongTextIsInOneBlock(t *testing.T) {
	lines := []string{"A rule.\n", "\n", "\n\n\n", "- item\n\n", "x\n\n", clockAt(1) + "\n", "## Head\n", "  \n", strings.Repeat("long ", 900) + "\n"}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 3))
		var text, kept strings.Builder
		for range 200 + random.IntN(1500) {
			text.WriteString(lines[random.IntN(len(lines)-int(seed%2))])
		}
		text.WriteString(strings.Repeat("\n", random.IntN(2)*20e3))
		blocks := split(text.String())
		require.LessOrEqual(t, len(blocks), maxBlocks)
		for _, b := range blocks {
			kept.WriteString(text.String()[b.start:b.end] + "\n")
		}
		require.True(t, slices.Equal(strings.Fields(text.String()), strings.Fields(kept.String())), "seed %d", seed)
	}
}

func TestAQuestionLeavesTheHandbooksFirstLineWhereItIs(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop, fresh func() *rig, saved func(string) string) {
		for _, document := range []string{"<shop>\n" + s.handbook + "\n</shop>", join("# Velo", s.handbook)} {
			r := fresh()
			for n, q := range s.questions[0] {
				got := r.send(asking(saved(q + "\n" + document)))
				assert.Equal(t, n > 0, got.lastText() == saved(join(document, q)), q)
			}
		}
	})
}

func TestAQuestionMovesFromBehindAStamp(t *testing.T) {
	eachShop(t, func(t *testing.T, s shop, fresh func() *rig, saved func(string) string) {
		ticking, daily := fresh(), fresh()
		s.handbook = join("# Velo", s.handbook)
		for n, q := range s.questions[0] {
			now, today := fmt.Sprintf(s.stamps[0], n+1), fmt.Sprintf(s.stamps[0], 1)
			assert.Equal(t, n > 0, ticking.send(asking(saved(join(now, q, s.handbook)))).lastText() == saved(join(s.handbook, now, q)), q)
			assert.Equal(t, n > 0, daily.send(asking(saved(join(today, q, s.handbook)))).lastText() == saved(join(today, s.handbook, q)), q)
		}
	})
}

func TestADocumentBeforeANewQuestionIsMarkedWhereTheModelNeedsIt(t *testing.T) {
	for model, marked := range map[string]bool{"gpt-4.1": false, "gpt-5.6": true} {
		r := newRig(t, chat.Format{}, Options{Profile: OpenAI})
		for n := range 5 {
			got := r.send(prompt{model: model, turns: []string{join(policy, handbook, question(n))}})
			assert.Equal(t, marked && n > 0, got.markers() > 0, "%s, request %d", model, n)
		}
	}
}

func TestADocumentKeepsItsOpeningEvenIfSomeRequestsLeaveItOut(t *testing.T) {
	r := newRig(t, chat.Format{}, Options{})
	for n := range 12 {
		text := join(handbook, question(n))
		if n%4 == 0 {
			text = join("All prices include tax.", text)
		}
		assert.True(t, r.send(asking(text)).unchanged(), "request %d", n)
	}
}
