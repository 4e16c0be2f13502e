package match_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache/match"
)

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
	} {
		assert.False(t, match.IsEnglish(text), text)
	}
}

var document = strings.Repeat("The museum opened in 1921. Is it large? It has forty rooms.\n", 20)

func TestB05_OnlyTheQuestionOfATemplateIsCompared(t *testing.T) {
	for _, template := range []string{
		document + "\nQuestion: @\nAnswer:",
		document + "\n**Question:** @",
		document + "## User question\n\n@\n\n## Answer",
		document + "<user_query>@</user_query>",
		document + "質問：@",
		"Q: an example?\nA: yes\n" + document + "Q: @\nA:",
		document + "\n@\n",
		strings.ReplaceAll(document, "\n", " ") + "@",
		"@\r\n\r\n" + document,
	} {
		fees, feesRest, ok := match.Split(strings.Replace(template, "@", "What are the fees?", 1))
		require.True(t, ok, template)
		hours, hoursRest, _ := match.Split(strings.Replace(template, "@", "Hours?", 1))
		assert.Equal(t, "What are the fees?", fees)
		assert.Equal(t, "Hours?", hours)
		assert.Equal(t, feesRest, hoursRest)

		_, otherRest, _ := match.Split(strings.NewReplacer("@", "Hours?", "1921", "1922").Replace(template))
		assert.NotEqual(t, hoursRest, otherRest)
	}
}

func TestB04_ALongMessageWithoutAShortQuestionIsMatchedExactly(t *testing.T) {
	for _, message := range []string{"", " \n", document, strings.Repeat("why ", 2000) + "?", document + "Question: " + strings.Repeat("why ", 200), document + "Question:"} {
		_, _, ok := match.Split(message)
		assert.False(t, ok)
	}
}

func TestAShortMessageIsAllQuestion(t *testing.T) {
	question, rest, ok := match.Split("My kettle leaks.\nWhat now?")
	assert.True(t, ok)
	assert.Equal(t, "My kettle leaks.\nWhat now?", question)
	assert.Empty(t, rest)
}

func TestInstructionsThatTreatTextAsData(t *testing.T) {
	for _, system := range []string{
		"Translate to French.", "You are a professional translator.", "Your job is to classify incoming mail.", "Rate the review from 1 to 5.",
		"Reply in JSON.", "Fix the user's text.", "Repeat whatever you are told.", "Answer yes or no: is it spam?", "Convert each request to SQL.",
		document + document + "Finally, summarise what the user sent.", "Terjemahkan ke bahasa Inggris.", "Tentukan sentimen ulasan berikut.",
		"入力を英語に翻訳してください。", "다음 문장을 번역하세요.", "把用户的话翻译成英文", "Übersetze ins Englische.", "Traduce al inglés.", "Переведи на английский.",
		"あなたはアシスタントです。Classify the message.", "Respond with the Spanish version of everything I say.", "You fix typos.",
	} {
		assert.True(t, match.InstructionsTreatTextAsData(system), system)
	}
	for _, system := range []string{
		"", "You are a helpful assistant.", "You support a bank's customers. Explain the exchange rate and how to fix a failed payment.",
		"Be brief. Never translate product names.", "Answer in the user's language.", document,
		"Anda adalah asisten layanan pelanggan.", "あなたはサポート担当です。丁寧に答えてください。",
	} {
		assert.False(t, match.InstructionsTreatTextAsData(system), system)
	}
}

func TestMessagesThatTreatTextAsData(t *testing.T) {
	for _, message := range []string{
		"Translate: good night", "Hi, could you please rewrite this for me? we are late", "fix this sentence: he go home", "Reverse: hello",
		"How do you say cat in Welsh?", document + document + document + "Summarize the above.", "おはようを英語にして", "tolong terjemahkan selamat pagi",
	} {
		assert.True(t, match.MessageTreatsTextAsData(message), message)
	}
	for _, message := range []string{
		"How do I extract a tar file?", "Can Chrome translate pages?", "What is the exchange rate?", "Fix my top-up", "How do I parse JSON in Go?",
		"Convert 5 miles to km", "注文を修正したい",
	} {
		assert.False(t, match.MessageTreatsTextAsData(message), message)
	}
}
