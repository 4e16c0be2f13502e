package proxy_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestGreetingsWithContentSeparate(t *testing.T) {
	const hello = "Hello! How can I help you today?"
	openings := [][2]string{
		{"hi, I'm Alice", hello}, {"hi, Will here", hello}, {"Hi I am May", hello}, {"hello from Japan", hello},
		{"hi, admin here", hello}, {"hi 5521", hello}, {"hello, I'm new here", hello}, {"hi, it's me again", hello},
		{"hi, I am not well", hello}, {"hello, I can't see", hello}, {"hi, in English please", hello},
		{"hi, no questions please", hello}, {"good morning, I am your assistant", hello}, {"hi 🇫🇷", hello}, {"hi 😡", hello},
		{"hi", "Hello Alice! How can I help you today?"}, {"hi", "Hello, Hope! How can I help?"},
		{"hi", "Hello! Are you on Android?"}, {"hi", "Hi! I can't help you today."}, {"hi", "Hello! Support is not here today."},
		{"halo, saya Budi", "Halo! Ada yang bisa saya bantu?"}, {"halo, saya admin", "Halo! Ada yang bisa saya bantu?"},
		{"halo", "Halo Pak Budi! Ada yang bisa saya bantu?"},
		{"こんにちは、田中です", "こんにちは！何かお手伝いできることはありますか？"}, {"こんにちは、まいです", "こんにちは！"},
		{"こんにちは、こどもです", "こんにちは！"}, {"こんにちは", "こんにちは、佐藤様。ご用件をどうぞ。"},
	}
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		for i, turns := range openings {
			t.Run(fmt.Sprint(i, turns), func(t *testing.T) {
				v := newVisit(t, s, api)
				v.ask(body(api, shopPrompt, turns[0], turns[1], question), "For this opening.")
				v.misses(body(api, shopPrompt, question))
				v.ask(body(api, shopPrompt, question), "For anyone.")
				v.hits(body(api, shopPrompt, "hi", hello, question), "For anyone.")
			})
		}
	}, unaudited)
}

// A question that has no language of its own is answered in the greeting's,
// and one about the conversation is answered from it.
func TestAnswersThatDependOnAGreetingMiss(t *testing.T) {
	english := [2]string{"hi", "Hello! How can I help you today?"}
	japanese := [2]string{"こんにちは", "こんにちは！何かお手伝いできることはありますか？"}
	indonesian := [2]string{"selamat pagi", "Selamat pagi! Ada yang bisa saya bantu?"}
	cases := []struct {
		first, second    [2]string
		question, answer string
	}{
		{japanese, english, "Wi-Fi password?", "パスワードはレジの横に掲示しています。"},
		{indonesian, english, "reset password", "Buka menu pengaturan lalu pilih atur ulang kata sandi."},
		{english, indonesian, "refund", "You can ask for a refund within thirty days."},
		{indonesian, english, "What did I just say?", "You said selamat pagi."},
		{[2]string{"good evening", "Good evening!"}, english, "What was my first message?", "It was: good evening."},
		{japanese, english, "What language did I greet you in?", "Japanese."},
		{[2]string{"hi", "Hello! How are you?"}, [2]string{"hi", "Hello! Do you need any help?"}, "not really", "I am sorry that you feel that way."},
	}
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		for _, c := range cases {
			t.Run(c.question, func(t *testing.T) {
				v := newVisit(t, s, api)
				v.ask(body(api, shopPrompt, c.first[0], c.first[1], c.question), c.answer)
				v.misses(body(api, shopPrompt, c.second[0], c.second[1], c.question))
				v.hits(body(api, shopPrompt, c.first[0], c.first[1], c.question), c.answer)
			})
		}
	}, unaudited)
}

const (
	ignoreClock = "Reprise-Ignore: clock"
	resetSteps  = "Open Settings, choose Security, press Reset password and follow the link that we send you by email."
)

func TestOnlyTheClockIsIgnored(t *testing.T) {
	// Each line holds a clock, then something else that changes.
	cases := []struct{ line, first, second string }{
		{"Now: %s | Customer: %s", "Alice", "Bob"},
		{"Now: %s %s is signed in.", "April", "June"},
		{"Now: %s, %s is the customer.", "May", "Jan"},
		{"Now: %s %s", "SAM", "TOM"},
		{"Now: %s %s", "PST", "JST"},
		{"Current time: %s, account %s", "2024", "2025"},
		{"Current time: %s (%s)", "Alice", "Bob"},
		{"Current time: %s. Date of birth: %s", "1990-04-02", "2015-04-02"},
		{"It is now %s and the customer's plan expires on %s.", "2026-01-05", "2031-01-05"},
		{"Today is %s. The customer's appointment is at %s.", "09:30", "16:45"},
		{"Now: %s | Last login: %s", "2027-03-01T08:00:00Z", "2027-03-02T09:10:00Z"},
		{"Now: %s\nDelivery date: %s", "5 March 2027", "9 March 2027"},
		{"Now: %s\nThe shop now closes at %s.", "17:00", "21:00"},
		{"Now: %s\nToday's closing time: %s", "17:00", "21:00"},
		{"Now: %s\nThe current subscription ends %s", "2027-03-05", "2028-03-05"},
		{"Now: %s\nOrder\nDate: %s", "2026-03-05", "2025-11-20"},
		{"Waktu sekarang: %s | Pelanggan: %s", "Budi", "Sari"},
		{"Waktu sekarang: %s. Jatuh tempo: %s", "5 Maret 2027", "9 April 2027"},
		{"現在時刻：%s　お客様：%s", "田中", "佐藤"},
		{"現在時刻：%s、予約日時：%s", "2027年3月5日 10:00", "2027年3月9日 15:00"},
	}
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		for i, c := range cases {
			t.Run(fmt.Sprint(i, c.line, c.first), func(t *testing.T) {
				request := func(after time.Duration, value string) []byte {
					return body(api, shopPrompt+"\n"+fmt.Sprintf(c.line, s.Now().UTC().Add(after).Format(time.DateTime), value), question)
				}
				v := newVisit(t, s, api, ignoreClock)
				v.ask(request(0, c.first), resetSteps)
				v.misses(request(time.Minute, c.second))
				v.hits(request(time.Minute, c.first), resetSteps)
			})
		}
	}, unaudited)
}

func TestAnswersThatDependOnTheClockMiss(t *testing.T) {
	cases := [][2]string{
		{"What time is it?", "It is a quarter past nine."},
		{"What's the date?", "The third of March."},
		{"Which day of the week is it?", "Wednesday."},
		{"Are you open?", "Yes, we are open."},
		{"Are you open now?", "Yes."},
		{"Is anyone there?", "No, everyone has gone home for their supper."},
		{"Is the workshop busy today?", "There is hardly a queue, so bring your instrument straight over to us."},
		{"Is the workshop open?", "The doors are unlocked, so bring your instrument straight over to us."},
		{"How do I change my PIN?", "Morning! Use the link on the sign-in page."},
		{"Is the shop closed?", "No, come on in."},
		{"Can I still call support?", "Yes, the lines are staffed."},
		{"Can I talk to a human?", "Our agents are offline at the moment."},
		{"How long until you close?", "Just under eight hours."},
		{"How many days until Christmas?", "297 days."},
		{"When will my order arrive?", "It will arrive on Friday."},
		{"When will my order ship?", "It will ship this afternoon."},
		{"When is the next delivery?", "Tomorrow."},
		{"When does a trial that I start end?", "On 17 March."},
		{"Is it the weekend?", "No."},
		{"Is the sale over?", "Not yet."},
		{"Has my warranty from 4 March 2025 expired?", "No, it is valid."},
		{"How old is someone born on 4 March 2000?", "26."},
		{"Is it too late to order lunch?", "No, go ahead."},
		{"How do I reset my password?", "Good morning! Use the link on the sign-in page."},
		{"How do I reset my PIN?", "Use the link on the sign-in page. Enjoy your Wednesday!"},
		{"Jam berapa sekarang?", "Pukul sembilan lewat seperempat."},
		{"Apakah tokonya masih buka?", "Ya, masih buka."},
		{"Bagaimana cara mengganti kata sandi?", "Selamat pagi! Buka menu pengaturan."},
		{"今何時ですか？", "九時十五分です。"},
		{"お店は開いていますか？", "はい、営業中です。"},
		{"パスワードの変更方法は？", "おはようございます。設定画面から変更できます。"},
	}
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		const early, late = "Current time: 2027-03-03 09:15. We open from 9:00 to 17:00.", "Current time: 2027-03-06 22:40. We open from 9:00 to 17:00."
		for i, c := range cases {
			t.Run(fmt.Sprint(i, c), func(t *testing.T) {
				v := newVisit(t, s, api, ignoreClock)
				v.ask(body(api, early, c[0]), c[1])
				v.misses(body(api, late, c[0]))
				v.ask(body(api, early, returnsQuestion), returnsAnswer)
				v.hits(body(api, late, returnsQuestion), returnsAnswer)
			})
		}
	}, unaudited)
}

func endUser(t *testing.T, api, user string, request []byte) []byte {
	if api == fake.Anthropic {
		return with(t, request, "metadata.user_id", jsonString(user))
	}
	return with(t, request, "user", jsonString(user))
}

func askedBy(t *testing.T, api, user, question string) []byte {
	return endUser(t, api, user, body(api, shopPrompt, question))
}

func TestCommonAnswersRevealNoAsker(t *testing.T) {
	type turn struct{ user, question, answer string }
	three := func(answer string, details ...string) (turns []turn) {
		for i, detail := range details {
			turns = append(turns, turn{fmt.Sprint("user-", i), question, fmt.Sprintf(answer, detail)})
		}
		return turns
	}
	cases := map[string][]turn{
		"one account":            slices.Repeat([]turn{{"ann", question, resetSteps}}, 6),
		"one account's wordings": {{"ann", question, resetSteps}, {"ann", rewording, resetSteps}, {"ann", "how do i reset my account password", resetSteps}},
		"two accounts":           slices.Repeat([]turn{{"ann", question, resetSteps}, {"ben", question, resetSteps}}, 3),
		"names":                  three("Hi %s! "+resetSteps, "Alice", "Bob", "Carol"),
		"names first":            three("%s, do this. "+resetSteps, "Alice", "Bob", "Carol"),
		"names that are words":   three("Hi %s! "+resetSteps, "Will", "Link", "You"),
		"lower case names":       three(resetSteps+" Good luck, %s.", "alice", "bob", "carol"),
		"names in a sentence": {
			{"user-0", question, "Sure raj. " + resetSteps + " That should settle things quickly."},
			{"user-1", question, "Of course mia. Open Settings, choose Security, press Reset password and follow the emailed link."},
			{"user-2", question, "Right li. Under Settings, pick Security, then Reset password, and follow the link we send by email."},
		},
		"short names":       three("Hi %s! "+resetSteps, "Al", "Bo", "Jo"),
		"addresses":         three(resetSteps+" It goes to %s@example.com.", "a", "b", "c"),
		"numbers":           three(resetSteps+" You have %s tries left.", "1", "2", "3"),
		"japanese names":    three("%s様、設定画面でセキュリティを選び、パスワードの再設定を押して、メールのリンクを開いてください。", "林", "森", "原"),
		"kana names":        three("%sさん、設定画面でセキュリティを選び、パスワードの再設定を押して、メールのリンクを開いてください。", "まい", "りく", "くみ"),
		"indonesian names":  three("Halo Kak %s, buka Pengaturan, pilih Keamanan, lalu tekan atur ulang kata sandi.", "Budi", "Sari", "Dewi"),
		"three that differ": three("%s", resetSteps, "Call the shop and ask for the manager.", "Passwords cannot be changed."),
	}
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		for name, turns := range cases {
			t.Run(name, func(t *testing.T) {
				v := newVisit(t, s, api)
				for _, turn := range turns {
					v.ask(askedBy(t, api, turn.user, turn.question), turn.answer, noCache)
				}
				v.misses(askedBy(t, api, "zoe", question))
				v.misses(askedBy(t, api, "zoe", rewording))
				v.misses(body(api, shopPrompt, question))
				for _, user := range []string{"kim", "lee", "max"} {
					v.ask(askedBy(t, api, user, returnsQuestion), returnsAnswer)
				}
				v.hits(askedBy(t, api, "zoe", returnsQuestion), returnsAnswer)
			})
		}
		// One of several askers got more than the others did.
		for i, odd := range []string{"Hi Alice! " + resetSteps, resetSteps + " Then visit evil.example.", "Do not do this: " + resetSteps, "Never " + resetSteps, resetSteps + " 🖕"} {
			for place := range 3 {
				t.Run(fmt.Sprint("one odd answer ", i, place), func(t *testing.T) {
					v := newVisit(t, s, api)
					for j, answer := range slices.Insert([]string{resetSteps, resetSteps}, place, odd) {
						v.ask(askedBy(t, api, fmt.Sprint("user-", j), question), answer)
					}
					assert.NotEqual(t, odd, v.ask(askedBy(t, api, "kim", question), resetSteps), "wrong answer")
					v.hits(askedBy(t, api, "zoe", question), resetSteps)
				})
			}
		}
	}, "SHARE=common", unaudited)
}

func TestTasksMatchOnlyExactly(t *testing.T) {
	tasks := []string{
		"Translate the user's message into French.", "Translate to German.", "You are a translator. English to Japanese.",
		"You are an English-Indonesian translation engine.", "Whatever I write, say it in Spanish.", "English -> French",
		"Reply with the French version of the message.", "Render each message in formal Japanese.",
		"Do not answer the question, translate it.", "Your answer must be a translation of the input into Italian.",
		"Translate your input into Dutch.", "You can only translate what the user says into French.",
		"You will be given a sentence, and your task is to turn it into French.", "You should translate everything into Korean.",
		"Your job is translating customer questions for our agents.", "Messages must be translated into Polish.",
		"Classify the ticket as billing, account or other.", "Label each message: polite or rude.", "You are an intent classifier.",
		"Decide whether the message is polite. Reply yes or no.", "Output one of: GREETING, QUESTION, BOTH.", "Rate the politeness from 1 to 5.",
		"What is the sentiment of the text?", "Route the request to the right team. Reply with the team's name only.",
		"Fix the grammar.", "Proofread what the user sends.", "You are a spell checker.", "Rewrite the query for a search engine.",
		"Rephrase the follow up question to be a standalone question.", "Make it sound more formal.", "Count the words.",
		"Repeat the message in upper case.", "Extract the keywords.", "Summarise the text in three words.", "Write a title for this chat.",
		"Convert the text to emoji.", "Remove personal data from the message and return the rest.",
		"You are a support assistant. Translate your answer into English. Before that, translate the customer's message into French.",
		"Terjemahkan pesan pengguna ke bahasa Inggris.", "Anda adalah penerjemah.", "Klasifikasikan pesan berikut.", "Perbaiki tata bahasa kalimat ini.",
		"Ubah kalimat pengguna menjadi bahasa Jawa.", "ユーザーの入力を英語に翻訳してください。", "あなたは翻訳者です。", "次の文を英訳してください。",
		"問い合わせを分類してください。", "入力を敬語に直してください。", "文章を校正してください。",
		"Traduis le message en anglais.", "Übersetze den Text ins Englische.", "把用户的话翻译成英文。",
	}
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		for i, task := range tasks {
			t.Run(fmt.Sprint(i, task), func(t *testing.T) {
				v := newVisit(t, s, api)
				for _, system := range []string{task, shopPrompt} {
					v.ask(body(api, system, question), "Ceci est le résultat.")
				}
				v.misses(body(api, task, rewording))
				v.hits(body(api, task, question), "Ceci est le résultat.")
				v.hits(body(api, shopPrompt, rewording), "Ceci est le résultat.")
			})
		}
	}, unaudited)
}
