package match_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise-proxy/reprise/cache/match"
)

var english = match.ParamsFor("sentence-transformers/all-MiniLM-L6-v2")

// alone decides on one stored question, as in a cold cache.
func alone(stored, asked string, similarity float64, p match.Params) match.Decision {
	known := match.NewKnown(stored, "Some answer.")
	return match.Decide(match.NewQuestion(asked), []match.Neighbour{{Known: known, Similarity: similarity}}, p)
}

// eachPair calls test both ways round for every "one | other" line.
func eachPair(lines string, test func(a, b string)) {
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		a, b, _ := strings.Cut(strings.TrimSpace(line), " | ")
		test(a, b)
		test(b, a)
	}
}

// refuses checks that the guards hold even if the embedder sees no difference.
func refuses(t *testing.T, lines string) {
	t.Helper()
	eachPair(lines, func(a, b string) {
		for _, p := range []match.Params{english, match.Threshold(0.8)} {
			d := alone(a, b, 0.999, p)
			assert.False(t, d.Serve, "%q served %q by %s", a, b, d.Reason)
		}
	})
}

func TestSurfaceDifferencesLeaveTheWordsEqual(t *testing.T) {
	eachPair(`
		How do I renew my passport? | hi, how do i renew my passport?? thanks
		What's the boiling point of ethanol? | WHAT IS THE BOILING POINT OF ETHANOL
		I can't find my gift card | i cannot find my giftcard 🙏
		Is 5kg of sand enough for three pots? | is 5 kg of sand enough for 3 pots
		Bagaimana cara merawat anggrek yang layu? | halo kak, gmn cara merawat anggrek yg layu ya
		ＵＳＢメモリを初期化できますか？ | すみません、usbﾒﾓﾘを初期化できますでしょうか。
		여권 갱신은 어떻게 하나요? | 안녕하세요, 여권갱신은 어떻게 하나요
		Wie lange hält frische Hefe? | Hallo, wie lange hält frische Hefe bitte?
		Как заварить зелёный чай? | как заварить зелёный чай
		怎么申请护照？ | 你好，请问怎么申请护照`, func(a, b string) {
		assert.Equal(t, match.NewQuestion(a).Words(), match.NewQuestion(b).Words())
		assert.True(t, match.DecideByWords(match.NewQuestion(a), match.NewKnown(b, "")).Serve, "%q, %q", a, b)
	})
}

func TestPolitenessLeavesTheWordsEqual(t *testing.T) {
	eachPair(`
		How do I return an item? | Could you please tell me how do I return an item? Any help appreciated.
		返品の方法を教えてください。 | すみません、返品の方法を教えてもらえますか？
		解約の方法を知りたいです | 恐縮ですが、解約の方法を教えていただけないでしょうか
		영업시간 알려줘 | 혹시 영업시간 알려주실 수 있나요?
		배송비는 얼마인가요? | 안녕하세요 배송비는 얼마예요? 감사합니다
		Comment annuler une commande ? | Pourriez-vous me dire comment annuler une commande ? Merci d'avance
		Bagaimana cara ganti password? | Maaf mengganggu, boleh tahu bagaimana cara ganti password?
		¿Cómo devuelvo un artículo? | Buenos días, ¿me podría decir cómo devuelvo un artículo?
		运费是多少？ | 不好意思，麻烦问一下运费是多少呢？`, func(a, b string) {
		assert.NotEmpty(t, match.NewQuestion(a).Words())
		assert.Equal(t, match.NewQuestion(a).Words(), match.NewQuestion(b).Words())
	})
}

func TestSmallWordsThatChangeTheSenseAreNotPoliteness(t *testing.T) {
	refuses(t, `
		田中さんが佐藤さんに払いますか？ | 田中さんに佐藤さんが払いますか？
		荷物を送ってもらえますか？ | 荷物を送ってもいいですか？
		薬を飲ませてもいいですか？ | 薬を飲んでもいいですか？
		卵を食べさせてもいいですか？ | 卵を食べてもいいですか？
		エアコンが動かない | エアコンが動く
		薬が効かないのはなぜ？ | 薬が効くのはなぜ？
		I stopped to smoke, is that bad? | I stopped smoking, is that bad?
		¿Qué es el papa? | ¿Qué es la papa?`)
}

func TestRewordingsAreServedWithoutConsensus(t *testing.T) {
	eachPair(`
		How do I renew my passport? | How can I renew my passport?
		How do I renew my passport? | What are the steps to renew a passport?
		How do I renew my passport? | how do i renew my pasport
		Can you tell me where the nearest pharmacy is located? | Where is the nearest pharmacy located?
		How do I delete a branch in Git? | In Git, how do I remove a branch?
		How much is shipping? | Would you mind telling me how much shipping is?
		How do I prune roses? | how to prune roses
		Bagaimana cara mengganti oli motor? | Cara ganti oli motor gimana?
		パスポートを更新する方法を教えてください | パスポートを更新するにはどうすればいいですか`, func(a, b string) {
		d := alone(a, b, 0.8, english)
		assert.True(t, d.Serve, "%q refused %q: %s", a, b, d.Reason)
	})
}

func TestAnAnswerToANarrowerQuestionIsNoRewording(t *testing.T) {
	known := match.NewKnown("I used my card to get cash and then I was charged", "Taking out cash costs two percent.")
	q := match.NewQuestion("I was charged after using my card")
	assert.False(t, match.Decide(q, []match.Neighbour{{Known: known, Similarity: 0.95}}, english).Serve)
}

func TestAFreeRewordingNeedsTheStrictSimilarity(t *testing.T) {
	a, b := "How do I descale a kettle with vinegar?", "With vinegar, how do I clean limescale off a kettle?"
	assert.Equal(t, match.Rewording, alone(a, b, 0.95, english).Reason)
	assert.False(t, alone(a, b, 0.85, english).Serve)
	assert.False(t, alone(a, b, 0.95, english.AtLeast(0.96)).Serve)
	assert.False(t, alone(a, b, 0.9, english.Stricter(2)).Serve)
	assert.True(t, alone(a, b, 0.85, match.Threshold(0.85)).Serve)
	assert.False(t, alone(a, a, 1, match.Params{}).Serve)
}

func TestB06_OppositesAreRefused(t *testing.T) {
	refuses(t, `
		How do I lock my card? | How do I unlock my card?
		How do I lock my card? | My card needs unlocking, how is that done?
		How do I import contacts? | Contacts: how can they be exported?
		Should I stretch before running? | Should I stretch after running?
		How do I turn on the heater? | How do I turn off the heater?
		Why does the fan spin? | Why doesn't the fan spin?
		Which nuts are safe and not salted? | Which nuts are not safe and salted?
		Tea with milk, how many calories? | Tea without milk, how many calories?
		No, cancel the booking | No cancel the booking
		Apakah tiket bisa ditukar? | Apakah tiket tidak bisa ditukar?
		電源が入ります | 電源が入りません
		音量を上げる方法 | 音量を下げる方法
		冷蔵庫が冷える理由 | 冷蔵庫を冷やす理由
		와이파이가 연결돼요 | 와이파이가 연결 안 돼요
		Miksi auto käynnistyy? | Miksi auto ei käynnisty?
		Можно ли пить кофе? | Нельзя ли пить кофе?`)
}

func TestB07_LiteralsMustBeEqual(t *testing.T) {
	refuses(t, `
		What is 15% of 80? | What is 15% of 90?
		What does --min-age do? | What does --min-size do?
		What does ls -r print? | What does ls -R print?
		What is 2³? | What is 23?
		What is 5!? | What is 5?
		What is -4 squared? | What is 4 squared?
		What is 1.5 of 10? | What is 15 of 10?
		Compute (2+3)*4 | Compute 2+(3*4)
		Simplify x-y | Simplify x y
		Is a != b in Java? | Is a == b in Java?
		What does ? do in a shell? | What does ! do in a shell?
		Where does cd .. lead? | Where does cd . lead?
		How fast is 50 Mb? | How fast is 50 MB?
		Is Co toxic? | Is CO toxic?
		What is vitamin A good for? | What is vitamin good for?
		Status of ticket aB3x | Status of ticket Ab3X
		Mail bo@example.com the invoice | Mail bo@example.org the invoice
		Who sang "Help"? | Who sang "Hello"?
		Is it $20 a head? | Is it €20 a head?
		What does 👍 convey? | What does 👎 convey?
		What's on at the cinema today? | What's on at the cinema tomorrow?
		Who is the mayor now? | Who was the mayor?
		What is the latest iPhone? | What is the iPhone?
		Give one example of a metal | Give examples of a metal
		Harga tiket untuk tiga orang | Harga tiket untuk empat orang
		三人で泊まれますか | 四人で泊まれますか`)
}

func TestGrammarThatChangesTheAnswerIsRefused(t *testing.T) {
	refuses(t, `
		Why do cats purr? | When do cats purr?
		What is a sauna? | Is a sauna ok?
		What is yeast? | What does yeast do?
		What is free will? | Is there free will?
		Who is the head of the club? | Who was the head of the club?
		Who won the cup? | Who will win the cup?
		Can I wear a helmet? | Must I wear a helmet?
		What is my name? | What is your name?
		How much do I owe you? | How much do you owe me?
		What if I scratch the car? | What if someone scratches the car?
		What if the dog bites me? | What if I bite the dog?
		Why is my cat afraid of me? | Why am I afraid of my cat?
		Cancel my subscription | Is my subscription cancelled?
		Has my parcel been delivered? | Is my parcel being delivered?
		電車で行けますか | 電車で行きますか
		お金を貸してほしい | お金を貸したい
		Can he open my locker? | Can I open his locker?
		Kapan saya harus membayar? | Kapan saya dibayar?
		Cara meminjam uang | Cara meminjamkan uang
		薬を飲みました | 薬を飲みます
		猫に食べられる | 猫に食べさせる
		How do I fry tofu? | Bagaimana cara menggoreng tofu?`)
}

func TestANameIsNotTheCommonNoun(t *testing.T) {
	const lines = `
		How big is Turkey? | How big is a turkey?
		how big is turkey | how big is a turkey
		Turkey: how big? | A turkey: how big?
		Where does China come from? | Where does china come from?
		How much is Apple worth? | how much is an apple worth
		Is Polish hard to remove? | Is polish hard to remove?
		How fast is Python? | How fast is a python?
		Berapa harga tanah di Batu? | Berapa harga tanah di batu?`
	refuses(t, lines)
	eachPair(lines, func(a, b string) {
		assert.Equal(t, match.Name, match.DecideByWords(match.NewQuestion(a), match.NewKnown(b, "")).Reason, a)
	})
	refuses(t, `
		How do I clean Windows? | How do I clean a window?
		Tell me about Python | Tell me about pythons
		Is turkey popular in Turkey? | Is turkey popular?
		Where do turkeys live? | Where does Turkey live?
		How old is Will Smith? | How old is Smith?
		When did Elizabeth I die? | When did Elizabeth die?`)
}

func TestANameMayBeTypedInAnyCase(t *testing.T) {
	eachPair(`
		What is the capital of Turkey? | what is the capital of turkey
		What is the capital of Turkey? | WHAT IS THE CAPITAL OF TURKEY
		What is the capital of France? | What is the capital of france?
		How do I reset an Apple Watch? | how do i reset an apple watch
		How do I run a Python script? | how do i run a python script
		How long do I roast a turkey? | how long do i roast turkey
		Is turkey popular in Turkey? | Hi, is turkey popular in Turkey
		Is turkey popular in Turkey? | is turkey popular in turkey
		How To Start Business | how to start a business
		Where can I use ATM? | where can i use an atm
		Is the Netherlands flat? | is netherlands flat`, func(a, b string) {
		assert.True(t, match.DecideByWords(match.NewQuestion(a), match.NewKnown(b, "")).Serve, "%q, %q", a, b)
	})
}

func TestWordsOfOnePartKeepTheirSenses(t *testing.T) {
	refuses(t, `
		What should I eat before I donate blood? | What should I eat after I donate blood?
		Will I be charged if I cancel? | Will I be charged unless I cancel?
		What time does the festival start? | What day does the festival start?
		Who is this dog? | Whose dog is this?
		How old are you? | How old am I?
		How do I cancel my order? | How do I cancel their order?
		Is it safe to walk on the ice? | Is it safe to walk in the ice?
		Jam berapa konser dimulai? | Tanggal berapa konser dimulai?
		Paket saya dikirim dari mana? | Paket saya dikirim ke mana?
		Apakah saya harus bayar lagi? | Apakah saya harus bayar?
		コンサートは何時に始まりますか | コンサートは何曜日に始まりますか
		ブロックしたらどうなりますか | ブロックされたらどうなりますか
		グループに招待する方法 | グループに招待される方法
		先生に聞いたこと | 先生に聞かれたこと
		友達が手伝ってくれる | 友達が手伝ってもらう
		本を買ってあげる | 本を買ってくれる
		雨が降ったら中止ですか | 雨が降っても中止ですか
		卵以外のレシピ | 卵なしのレシピ`)
}

func TestTheSpanThatAQuestionAsksAboutCounts(t *testing.T) {
	refuses(t, `
		Who is the richest person of all time? | Who is the richest person?
		Who is the richest person in history? | Who is the richest person at the moment?
		Who is the best footballer of all time? | Who is the best footballer nowadays?
		Who is the best tennis player ever? | Who is the best tennis player currently?
		How many people have lived so far? | How many people have lived?
		How many users are there in the world? | How many users are there?
		What is the main function in C? | What is the function in C?
		Siapa orang terkaya sepanjang masa? | Siapa orang terkaya saat ini?
		Siapa orang terkaya sepanjang masa? | Siapa orang terkaya?
		史上最高の選手は誰ですか | 現在最高の選手は誰ですか
		歴代で一番速い選手は誰ですか | 今一番速い選手は誰ですか`)
}

func TestOneSmallWordOrEndingCountsUnlessItIsSafe(t *testing.T) {
	refuses(t, `
		Can I pay some of the bill? | Can I pay the bill?
		How do I list just the files in a folder? | How can I list the files in a folder?
		Can I pay the driver? | Can I pay for the driver?
		Send a letter to my landlord | Send a letter for my landlord
		What does the function return? | What should the function return?
		Who is the founder of the club? | Who are the founders of the club?
		Why does my dog not bark? | Why does my dog never bark?
		How do I delete files? | How do I delete certain files?
		What does the server send? | What does the server send you?
		Kenapa mobil tidak menyala? | Kenapa mobil belum menyala?
		Kenapa pintu terbuka? | Kenapa pintu terbuka sendiri?
		Kenapa lampu ini mati? | Kenapa lampu ini saja yang mati?
		Di mana dia bekerja? | Ke mana dia bekerja?
		ドアが開いている理由 | ドアが開く理由
		土曜日は営業しますか | 土曜日も営業しますか
		犬が吠える理由 | 犬が吠えだす理由
		解約したらデータは消えますか | 解約してもデータは消えますか
		この音は何ですか | この音はなぜですか`)
	eachPair(`
		What is the formula of salt? | What is the formula for salt?
		Why is the sky blue? | Why exactly is the sky blue?
		Where can I find my invoice? | Where do I find my invoice?
		How do I parse dates in Python? | How do I parse dates using Python?
		What will be the effect of the tax? | What would be the effect of the tax?
		Apakah boleh membawa hewan? | Boleh membawa hewan?
		Saya ingin menutup rekening | Saya mau tutup rekening
		Apa syarat membuat SIM? | Apa saja syarat membuat SIM?
		駅はどこですか | 駅はどこ？
		インフレとは何ですか | インフレって何？
		荷物はいつ届きますか | 荷物はいつ届くのでしょうか
		店は営業していますか | 店は営業している？`, func(a, b string) {
		d := alone(a, b, 0.8, english)
		assert.True(t, d.Serve, "%q refused %q: %s", a, b, d.Reason)
	})
}

func TestASynonymAloneNeedsTheStrictSimilarity(t *testing.T) {
	assert.True(t, alone("What are the top hotels in Oslo?", "What are the best hotels in Oslo?", 0.95, english).Serve)
	assert.False(t, alone("What is the top of the page called?", "What is the best of the page called?", 0.8, english).Serve)
}

func TestSynonymsThatAreComparedAreNotOne(t *testing.T) {
	refuses(t, `
		What is the difference between delete and remove? | What is the difference between delete and erase?
		Apa beda biaya dan tarif? | Apa beda biaya dan ongkos?`)
}

func TestAnAnswerWithItsReasonAlsoServesTheBareQuestion(t *testing.T) {
	bare, both := "Which oil is best for frying?", "Which oil is best for frying, and why?"
	assert.True(t, alone(both, bare, 0.95, english).Serve)
	assert.False(t, alone(bare, both, 0.95, english).Serve)
}

func TestWordsThatOnlyLookAlikeStayApart(t *testing.T) {
	refuses(t, `
		How do I clean glass? | How do I clean glasses?
		Should I resign my contract? | Should I re-sign my contract?
		How do I prepare for a flight? | How do I prepare for a fight?
		How many calories are in milk? | How many calories are in whole milk?
		how do i read a csv file | how do i read a csv file in r
		Di mana Soekarno tinggal? | Di mana Soekarno meninggal?
		Cara memasak otak | Cara memasak otak-otak
		細い字を書く方法 | 細かい字を書く方法
		甘いケーキの直し方 | 甘すぎるケーキの直し方`)
}

func TestSwappedArgumentsAreRefused(t *testing.T) {
	refuses(t, `
		trains from leeds to york | trains from york to leeds
		trains from leeds to york | trains to leeds from york
		Is lead heavier than gold? | Is gold heavier than lead?
		Do owls eat snakes? | Do snakes eat owls?
		How is milk chocolate made? | How is chocolate milk made?
		What is 8 / 2? | What is 2 / 8?
		In 2019 I moved to Lyon, and to Turin in 2021: where is tax due? | I moved to Turin in 2019, and to Lyon in 2021: where is tax due?
		Am I tired because I am depressed? | Am I depressed because I am tired?
		Should I floss then brush? | Should I brush then floss?
		Can I use my phone as a router? | Can I use my router as a phone?
		Cuci muka lalu pakai masker? | Pakai masker lalu cuci muka?
		Books by Darwin | Books about Darwin
		A gift for my aunt | A gift from my aunt
		Did Rome defeat Carthage? | Was Rome defeated by Carthage?
		kirim paket dari medan ke padang | kirim paket dari padang ke medan
		猫が犬を追いかける理由 | 猫を犬が追いかける理由
		東京から大阪まで | 大阪から東京まで
		대전에서 광주까지 얼마예요 | 광주에서 대전까지 얼마예요`)
}

func TestOneChangedOrAddedWordIsRefused(t *testing.T) {
	refuses(t, `
		How long do I steam salmon? | How long do I steam cod?
		How do I bake cod in foil? | In foil, how do I bake trout?
		What does the ileum do? | What does the ilium do?
		How do I update my contact? | How do I update my contract?
		capital of gambia | capital of zambia
		Where is Niger? | Where is Nigeria?
		Can I take ibuprofen? | Can I take ibuprofen while on warfarin?
		How do I sort a list? | how do i sort a list in go
		How do I sort a list in Python? | How do I sort in Python?
		What does the any function do? | What does the some function do?
		When do I write a versus an? | When do I write a versus the?
		How do I open a can? | How do I open a mine?
		How do I find even numbers? | How do I find numbers?
		I have a visa, can I work? | I need a visa, can I work?
		What causes asthma? | What is asthma?
		How do I back up photos? | How do I back up all photos?
		How do I help a stray dog? | How do I get a stray dog?
		Are tips taxable? | Is advice taxable?
		Good morning message for a colleague | Good evening message for a colleague
		thank you note ideas | note ideas
		hello in French | thanks in French
		What does hello mean? | What does please mean?
		How do you spell colour? | How do you spell color?
		Resep tahu goreng pedas | Resep goreng pedas
		Berapa biaya admin | Berapa biaya
		かにの食べ方 | うにの食べ方
		今日はかにを焼く方法 | 今日はうにを焼く方法
		我想退货 | 我不想退货`)
}

func TestQuestionsWithoutComparableWordsAreMatchedExactly(t *testing.T) {
	for _, text := range []string{"", "?", "hello", "no", "thanks!", "if x:\n    y()\nz()", strings.Repeat("long ", 200)} {
		assert.Empty(t, match.NewQuestion(text).Words(), text)
		assert.Equal(t, match.ExactOnly, alone(text, text, 1, english).Reason, text)
		assert.False(t, match.DecideByWords(match.NewQuestion(text), match.NewKnown(text, "")).Serve, text)
	}
}

func TestARefusalNamesItsGuard(t *testing.T) {
	for asked, want := range map[string]match.Reason{
		"Why do I feed 3 hens from the shed?":            match.Literal,
		"Why do I not feed 2 hens from the shed?":        match.Polarity,
		"When do I feed 2 hens from the shed?":           match.QuestionWord,
		"Why did I feed 2 hens from the shed?":           match.Tense,
		"Why do you feed 2 hens from the shed?":          match.Person,
		"Why do I feed 2 hens to the shed?":              match.Swapped,
		"Why do I feed 2 ducks from the shed?":           match.ChangedWord,
		"Why do I feed 2 Orpingtons from the shed?":      match.Name,
		"Why do I feed 2 sick hens from the shed?":       match.Twist,
		"Kenapa saya memberi makan 2 ayam dari kandang?": match.OtherLanguage,
	} {
		d := alone("Why do I feed 2 hens from the shed?", asked, 0.97, english)
		assert.Equal(t, want, d.Reason, asked)
		assert.Equal(t, 0, d.Candidate)
		assert.NotEmpty(t, d.Reason.Explain())
	}
}
