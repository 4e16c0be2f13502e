package match_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise-proxy/reprise/cache/match"
)

func byWords(stored, asked string) match.Decision {
	return match.DecideByWords(match.NewQuestion(asked), match.NewKnown(stored, ""))
}

func TestCaseWidthPunctuationAndCourtesiesLeaveTheWordsEqual(t *testing.T) {
	eachPair(`
		How do I renew my passport? | hi, how do i renew my passport?? thanks
		How do I renew my passport? | Good morning! Please how do I renew my passport 🙏
		What is the boiling point of ethanol? | WHAT IS THE BOILING POINT OF ETHANOL
		What is the capital of Turkey? | what is the capital of turkey
		How do I reset my PIN? | How do I reset my pin?
		How do I reset an iPhone? | How do I reset an iphone?
		Is turkey popular in Turkey? | Hi, is turkey popular in Turkey
		Is 5kg of sand enough? | is 5 kg of sand enough
		My top-up failed - why? | my top up failed, why
		Bagaimana cara merawat anggrek? | halo kak, bagaimana cara merawat anggrek dong
		ＵＳＢメモリを初期化できますか？ | すみません、usbﾒﾓﾘを初期化できますか。
		여권 갱신은 어떻게 하나요? | 안녕하세요, 여권 갱신은 어떻게 하나요
		Wie lange hält frische Hefe? | Hallo, wie lange hält frische hefe?
		Как заварить зелёный чай? | как заварить зелёный чай
		怎么申请护照？ | 你好，请问怎么申请护照`, func(a, b string) {
		assert.Equal(t, match.NewQuestion(a).Words(), match.NewQuestion(b).Words())
		assert.True(t, byWords(a, b).Serve, "%q, %q", a, b)
	})
}

func TestAnyOtherDifferenceChangesTheWords(t *testing.T) {
	eachPair(`
		What is a moon? | What is the moon?
		Is silicone toxic? | Is silicon toxic?
		Should I resign my contract? | Should I re-sign my contract?
		No, cancel the booking | No cancel the booking
		Good morning message for a colleague | Good evening message for a colleague
		thank you note ideas | note ideas
		hello in French | thanks in French`, func(a, b string) {
		assert.NotEqual(t, match.NewQuestion(a).Words(), match.NewQuestion(b).Words())
		assert.False(t, unverified(a, b).Serve, "%q, %q", a, b)
	})
}

func TestEachGuardRefusesOnEveryPath(t *testing.T) {
	for want, lines := range map[match.Reason]string{
		match.Literal: `
			What is 15% of 80? | What is 15% of 90?
			What does --min-age do? | What does --min-size do?
			What does ls -r print? | What does ls -R print?
			What is 2³? | What is 23?
			What is 5!? | What is 5?
			What is -4 squared? | What is 4 squared?
			What is 1.5 of 10? | What is 15 of 10?
			Simplify x-y | Simplify x y
			Simplify x - y | Simplify x y
			Is a != b in Java? | Is a == b in Java?
			What does ? do in a shell? | What does ! do in a shell?
			Where does cd .. lead? | Where does cd . lead?
			How fast is 50 Mb? | How fast is 50 MB?
			Is 500 GB a lot? | Is 500 MB a lot?
			Status of ticket aB3x | Status of ticket Ab3X
			Mail bo@example.com the invoice | Mail bo@example.org the invoice
			Who sang "Help"? | Who sang "Hello"?
			Is it $20 a head? | Is it €20 a head?
			What does 👍 convey? | What does 👎 convey?`,
		match.Swapped: `
			Compute (2+3)*4 | Compute 2+(3*4)
			What is 8 / 2? | What is 2 / 8?
			How do I copy photos from my phone to my laptop? | send pictures onto the phone from a laptop
			How do I get files off the old tablet? | How do I get files onto the old tablet?
			Cara pindah foto dari hp ke laptop | gimana kirim foto ke hp dari laptop
			東京から大阪への行き方 | 東京へ大阪から行くには
			月額プランから年額プランに変更したい | 月額プランに年額プランから切り替えたいです
			Move files from my work laptop to my work phone | Move files from my work phone to my work laptop
			Zug von Bonn nach Köln | Wie komme ich von Köln nach Bonn?
			从北京到上海的火车 | 从上海到北京的火车`,
		match.Name: `
			How big is Turkey? | how big is a turkey
			Where does China come from? | Where does china come from?
			Is Polish hard to remove? | Is polish hard to remove?
			When is the March? | When is the march?
			Who pays US? | Who pays us?
			Is Co toxic? | Is CO toxic?
			Berapa harga tanah di Batu? | Berapa harga tanah di batu?`,
		match.OtherLanguage: `
			How do I fry tofu? | Bagaimana cara menggoreng tofu?
			Onde está o meu pedido? | Dove si trova il mio ordine?
			Где мой заказ? | Πού είναι η παραγγελία μου;`,
	} {
		eachPair(lines, func(a, b string) {
			assert.Equal(t, want, byWords(a, b).Reason, "%q, %q", a, b)
			assert.Equal(t, want, unverified(a, b).Reason, "%q, %q", a, b)
		})
	}
}

func TestAnAnswerThatNamesItsAskerIsPersonal(t *testing.T) {
	steps := strings.Repeat("Open Loans and press Renew beside the title. ", 20)
	for _, answer := range []string{"Hi Priya! " + steps, "Priya, do this. " + steps, steps + "Enjoy it, Priya."} {
		known := match.NewKnown("im priya, how do i extend a book", answer)
		assert.Equal(t, match.Personal, match.DecideByWords(match.NewQuestion("how do i extend a book"), known).Reason)
		assert.True(t, match.DecideByWords(match.NewQuestion("Im Priya. How do I extend a book?"), known).Serve)
	}
}

func TestALabelATranslationOrACopyIsATasksResult(t *testing.T) {
	for want, lines := range map[bool]string{
		true: `
			Where is the nearest station? | Wo ist der nächste Bahnhof?
			where is the nearest station | Où est la gare la plus proche ?
			I would like to cancel my order. | Me gustaría cancelar mi pedido.
			i would like to cancel my order | Saya ingin membatalkan pesanan saya
			Hello. My order 4411 is late! | Hallo. Meine Bestellung 4411 ist zu spät!
			Where is the station? | 駅はどこですか？
			駅はどこですか？ | Where is the station?
			Я хочу отменить заказ. | I want to cancel the order.
			The battery died after a week. | Negative
			the battery died after a week | NEGATIVE
			Where is my refund? | billing
			Where is my card? | CARD_ARRIVAL
			You have won a prize | not spam
			she dont like the new schedule at work | She doesn't like the new schedule at work.
			Were is the nearest train station located? | Where is the nearest train station located?`,
		false: `
			What is the capital of France? | Paris.
			What is the capital of France? | Paris
			capital of france | Paris
			Name the capital of France. | Paris.
			What is the capital of France? | The capital of France is Paris.
			Name the largest planet in the solar system. | The largest planet in the solar system is Jupiter.
			Who runs the space station? | NASA
			How do I export my monthly sales report? | You asked: How do I export my monthly sales report?
			What is six times seven? | 42
			Is the shop open on Sunday? | The shop is open on Sunday.
			is the shop open on sunday | Yes, the shop is open on Sunday.
			Quelle est la capitale du Japon | Tokyo
			日本の首都はどこですか。 | 東京
			I lost my card. | Freeze the card in the app, and order a new one.
			my card is not working | Which card are you using?
			Bagaimana cara membatalkan pesanan? | You can cancel it in the app.
			bagaimana cara membatalkan pesanan | You can cancel it in the app.
			注文した商品を返品したいです。 | You can return it within 30 days.
			注文した商品がまだ届いていないので、状況を確認したいです。 | ` + strings.Repeat("qzvbnm ", 19) + "xkcdfg.",
	} {
		for line := range strings.Lines(strings.TrimSpace(lines)) {
			question, answer, _ := strings.Cut(strings.TrimSpace(line), " | ")
			assert.Equal(t, want, match.NewKnown(question, answer).IsResult(), line)
		}
	}
}

func TestQuestionsWithoutComparableWordsAreMatchedExactly(t *testing.T) {
	for _, text := range []string{"", "?", "hello", "no", "thanks!", "if x:\n    y()\nz()", strings.Repeat("long ", 200), "How do you spell colour?"} {
		assert.Empty(t, match.NewQuestion(text).Words(), text)
		assert.Equal(t, match.ExactOnly, unverified(text, text).Reason, text)
		assert.False(t, byWords(text, text).Serve, text)
	}
}

func TestWithoutAVerifierOnlyHarmlessEditsAreServed(t *testing.T) {
	assert.Equal(t, match.Rewording, unverified("How do I prune roses?", "How can I prune roses?").Reason)
	d := unverified("How do I lock the shed?", "How can I unlock the shed?")
	assert.Equal(t, match.ChangedWord, d.Reason)
	assert.Equal(t, []string{"unlock", "lock"}, d.Unmatched)
	// Each of these edits is harmless in a few training questions.
	assert.False(t, unverified("Can I have insurance?", "Do I have insurance?").Serve)
	assert.False(t, unverified("Do dogs eat worms?", "Do dogs have worms?").Serve)
	assert.False(t, unverified("What is income?", "What counts as income?").Serve)
	assert.False(t, unverified("Switch the screen", "Turn the screen").Serve)
}

func TestIsEnglish(t *testing.T) {
	for _, text := range []string{
		"", "42", "refund", "kubernetes ingress tls setup", "How do I reset my PIN?", "best café near me", "Is Zürich expensive?",
		"What is π used for?", "hotels in Los Angeles", "die casting vs forging", "python os module", "LA weather", "min max scaler",
		"What does the sign 出口 on this door in the station tell me?",
	} {
		assert.True(t, match.IsEnglish(text), text)
	}
	for _, text := range []string{
		"kartu saya hilang", "cara reset password", "Top up saya pending", "gmn cara refund", "返品したい", "iPhoneのリセット方法", "환불 방법", "怎么退货",
		"Как дела?", "¿Dónde está mi pedido?", "Wo ist mein Paket?", "Où est ma commande ?", "Onde está o meu pedido?",
		"Hoe kan ik mijn wachtwoord wijzigen?", "Şifremi nasıl değiştiririm?", "Làm sao để đổi mật khẩu?", "ลืมรหัสผ่าน",
		"Me gustaría cancelar mi pedido.", "quero trocar a senha", "paketku nyasar mulu", "voglio disdire l'abbonamento",
	} {
		assert.False(t, match.IsEnglish(text), text)
	}
}
