package greeting_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/greeting"
)

// kept returns how many messages are left of a system prompt and these turns.
func kept(turns ...string) int {
	messages := []llm.Message{{Role: llm.System, Parts: []llm.Part{llm.TextPart("You are Ava of Acme Bank. You close accounts.")}}}
	for i, text := range turns {
		messages = append(messages, llm.Message{Role: []llm.Role{llm.User, llm.Assistant}[i%2], Parts: []llm.Part{llm.TextPart(text)}})
	}
	return len(greeting.Without(messages, turns[len(turns)-1]))
}

const question = "How do I change my PIN?"

func TestPleasantriesAreLeftOut(t *testing.T) {
	for _, turns := range [][2]string{
		{"hi", "Hello! How can I help?"}, {"Hey there 👋", "Hi! What can I do for you today? 😊"},
		{"Good morning", "Good morning! Welcome to Acme Bank. I'm Ava, your virtual assistant. How may I assist you?"},
		{"hello, how are you?", "I'm doing well, thank you for asking! What's on your mind?"},
		{"Hi, I have a question", "Sure, go ahead. I'm here to help."},
		{"hi", "Hello! How can I help you with your Acme Bank account today?"},
		{"hello", "Hello! It's nice to meet you. Is there something I can help you with, or would you like to chat?"},
		{"Halo kak", "Halo! Ada yang bisa saya bantu hari ini?"}, {"Selamat pagi", "Selamat pagi! Silakan, apa yang ingin Anda tanyakan?"},
		{"こんにちは", "こんにちは！本日はどのようなご用件でしょうか？"}, {"すみません", "はい、何かお手伝いできることはありますか？お気軽にお聞かせください。"},
	} {
		assert.Equal(t, 2, kept(turns[0], turns[1], question), turns)
	}
}

func TestOneWordOfContentKeepsATurn(t *testing.T) {
	for _, opening := range []string{"hi, I'm Bob", "Hi from Spain", "hello, Premium here", "hi 42", "hi 😡", "Halo, saya Budi", "こんにちは、田中です", "hi, no", "Hi, I am support"} {
		assert.Equal(t, 4, kept(opening, "Hello! How can I help?", question), opening)
	}
	for _, reply := range []string{"Hello Bob!", "Hello Ban!", "Hi! How can I help with your mortgage?", "Hi! Do you want to close your account?", "Hello! I can not help you.", "Hi! Your card is blocked."} {
		assert.Equal(t, 3, kept("hi", reply, question), reply)
	}
	assert.Equal(t, 6, kept("My card is lost", "Sorry to hear it.", "hello?", "Hi!", question), "only opening turns go")
}

func TestAQuestionAboutTheGreetingKeepsIt(t *testing.T) {
	for _, asked := range []string{"What did I just say?", "Repeat that in French", "yes", "and you?", "What was my first message?"} {
		assert.Equal(t, 4, kept("hi", "Hello! How are you?", asked), asked)
	}
}
