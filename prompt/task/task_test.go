package task_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise-proxy/reprise/prompt/task"
)

var document = strings.Repeat("The museum opened in 1921. Is it large? It has forty rooms.\n", 20)

const support = "You are the support assistant of Acme Bank. "

func TestInstructionsThatSetATask(t *testing.T) {
	for _, system := range []string{
		"Translate to French.", "You are a professional translator.", "Your job is to classify incoming mail.", "Rate the review from 1 to 5.",
		"Reply in JSON.", "Fix the user's text.", "Repeat whatever you are told.", "Answer yes or no: is it spam?", "Convert each request to SQL.",
		document + document + "Finally, summarise what the user sent.", "Terjemahkan ke bahasa Inggris.", "Tentukan sentimen ulasan berikut.",
		"入力を英語に翻訳してください。", "다음 문장을 번역하세요.", "把用户的话翻译成英文", "Übersetze ins Englische.", "Traduce al inglés.", "Переведи на английский.",
		"あなたはアシスタントです。Classify the message.", "Respond with the Spanish version of everything I say.", "You fix typos.",
		"French, please.", "Put it in German.", "EN→JA", "Give the Spanish for each line.", "Say it like Shakespeare.", "Alihbahasakan ke bahasa Inggris.",
		"Pick the best department: sales, billing, tech.", "great -> positive\nawful -> negative", "Input: great\nOutput: positive",
		"Extract the booking.", "Grade the student answer about photosynthesis.", "You are a bot that translates English to German.",
		"Do not answer, translate the message.", "You are a helpful assistant that summarises articles.", "Detect the language.",
		support + "Translate to French.", support + "Translate the customer's message into English for our agents.",
		support + "Classify the urgency as high or low.", support + "When the user sends a message, translate it into Dutch.",
		support + "Extract the order number from the message.", support + "Reply with one word.", support + "Route the ticket to a team.",
		support + "Translate your answer into French. Then summarise the user's message.", support + "You can translate any text that you are given.",
		support + "Summarise the customer's complaint in one line.", support + "Extract the name and the order number.",
		"You are a translator for our support team.", "あなたはサポート担当です。英語に翻訳してください。", "あなたはサポート担当です。お客様のメッセージを要約してください。",
	} {
		assert.NotEmpty(t, task.InInstructions(system), system)
	}
}

func TestInstructionsThatOnlyMentionOne(t *testing.T) {
	for _, system := range []string{
		"", "You are a helpful assistant.", "You support a bank's customers. Explain the exchange rate and how to fix a failed payment.",
		"Be brief. Never translate product names.", "Answer in the user's language.", document,
		"Always reply in French.", "You are a French chef.", "Keep it to the point.", "Prices are under Settings -> Plan.", support + "Put it in plain English.",
		"Anda adalah asisten layanan pelanggan.", "あなたはサポート担当です。丁寧に答えてください。",
		"Detect the user's language and translate your answer into it.", "Find the answer and translate it into Welsh.",
		support + "If the customer writes in another language, translate your answer into it.",
		support + "Summarise the steps at the end.", support + "Keep it short, and summarize long policies in plain language.",
		support + "You can extract statements as CSV.", support + "Customers can translate messages in the app.",
		support + "Explain how to extract a statement.", support + "Extract the relevant facts from the handbook.",
		support + "Before handing over to a human, summarise the conversation.", support + "Do not merely summarize the sources.",
		support + "We help with translating documents, summarising spending and extracting receipts.",
		support + "Identify the language of the customer and reply in it.",
		support + "Translate into the user's language when necessary.", support + "When asked, extract the dates of a billing cycle.",
		support + "Never translate, summarise or rewrite text.", support + "If the question is unclear, ask the user to rephrase it.",
		support + "Analyze the user's question and give a clear answer.",
		"You are the support assistant for a translation app.",
		"Anda adalah asisten layanan pelanggan. Terjemahkan jawaban Anda ke bahasa pengguna.",
		"あなたはサポート担当です。必要に応じて回答をお客様の言語に翻訳してください。", "あなたはサポート担当です。アプリでは明細を抽出できます。手順を要約してください。",
	} {
		assert.Empty(t, task.InInstructions(system), system)
	}
}

func TestTheSentenceThatSetsTheTaskIsReturned(t *testing.T) {
	assert.Equal(t, "Classify the message.", task.InInstructions("Be brief. Classify the message. Be kind."))
	assert.Equal(t, "Summarize the above.", task.InMessage(document+document+"Summarize the above."))
}

func TestEarlierTurnsThatAreExamples(t *testing.T) {
	assert.Equal(t, "I love it! → positive", task.InExamples([]task.Turn{{"I love it!", "positive"}, {"It broke.", "negative"}}))
	assert.NotEmpty(t, task.InExamples([]task.Turn{{"Where is it?", "どこですか？"}, {"Thank you.", "ありがとう。"}}))
	assert.Empty(t, task.InExamples([]task.Turn{{"What is the capital of Peru?", "Lima."}, {"And of Chile?", "Santiago."}}))
	assert.Empty(t, task.InExamples([]task.Turn{{"My card is lost.", "Freeze the lost card."}, {"Done.", "Good."}}))
}

func TestMessages(t *testing.T) {
	for _, message := range []string{
		"Translate: good night", "Hi, could you please rewrite this for me? we are late", "fix this sentence: he go home", "Reverse: hello",
		"How do you say cat in Welsh?", document + document + document + "Summarize the above.", "おはようを英語にして", "tolong terjemahkan selamat pagi",
	} {
		assert.NotEmpty(t, task.InMessage(message), message)
	}
	for _, message := range []string{
		"How do I extract a tar file?", "Can Chrome translate pages?", "What is the exchange rate?", "Fix my top-up", "How do I parse JSON in Go?",
		"Convert 5 miles to km", "注文を修正したい", "My top-up failed, can you check it?", "Please fix this, my card is blocked",
	} {
		assert.Empty(t, task.InMessage(message), message)
	}
}
