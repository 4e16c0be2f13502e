package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// topic is something that a customer wants to do. All of this is model-written.
type topic struct{ wish, answer string }

var topics = []topic{
	{"reset my account password", "Choose Forgot password on the sign-in screen and follow the emailed link within an hour."},
	{"change my delivery address", "Edit the destination under Addresses; parcels already dispatched cannot be redirected."},
	{"cancel my monthly subscription", "Plans end from the Membership tab, and benefits last until the paid period runs out."},
	{"download a copy of my invoice", "Each purchase in Order history has a PDF receipt beside its total."},
	{"return a damaged item", "Photograph the fault, print the prepaid label, and hand the box to any post office."},
	{"track my latest parcel", "The dispatch message carries a courier link showing a live map and arrival window."},
	{"redeem a gift card", "Scratch off the silver strip and type that code into the voucher field at checkout."},
	{"contact a human support agent", "Our staff pick up the phone and the chat on weekdays from morning until early evening."},
	{"update my billing details", "Wallet lists saved cards; add the new one, mark it as preferred, then remove the old."},
	{"unsubscribe from the newsletter", "Every mailing has an opt-out footer, which stops promotions by the next day."},
	{"leave a product review", "Star ratings and comments open on the listing once a purchase is marked as received."},
	{"extend the warranty on my laptop", "Extra cover is sold through Device care while the maker's guarantee still runs."},
	{"collect my order from a store", "Select a branch for pickup and bring photo identification to its service desk."},
	{"check my loyalty points balance", "The rewards dashboard totals what you have earned and flags anything about to lapse."},
	{"export my personal data", "Privacy settings can prepare a zip archive of everything we hold about you."},
	{"apply for a student discount", "Verify enrolment with a university mailbox to unlock reduced prices for a year."},
}

// frames are ways to ask. The cache is warmed with the first storedFrames.
var frames = []string{
	"How do I %s", "How can I %s", "What is the way to %s", "What are the steps to %s", "How would I go about trying to %s",
	"What do I need to do to %s", "Tell me how to %s", "What is the procedure to %s",

	"How should I %s", "What is the process to %s", "Explain how to %s", "Show me how to %s", "What is the method to %s",
	"How does one %s", "What steps do I take to %s", "What is the best way to %s", "How exactly do I %s",
	"What is the easiest way to %s", "Walk me through how to %s", "What should I do to %s", "How am I supposed to %s",
	"What is the right way to %s", "Describe how to %s", "How might I %s", "What is the usual way to %s",
	"What steps should I follow to %s", "What is the proper way to %s", "What is the simplest way to %s",
	"What do I have to do to %s", "Help me understand how to %s", "What is the correct way to %s", "Remind me how to %s",
}

const storedFrames = 8

var (
	greetings = []string{"", "Hi, ", "Hello! ", "Hey, ", "Hello, ", "Hi! ", "Hey! ", "Hi. ", "Hello. "}
	endings   = []string{"?", "", "??", "?!", ", please?", " please", "? Thanks", "? Thanks!", "? Thank you.", "? Thank you!"}
)

// phrase returns, shuffled, each topic in each frame with each greeting and ending.
func phrase(frames, greetings, endings []string) []string {
	var all []string
	for _, t := range topics {
		for _, frame := range frames {
			for _, greeting := range greetings {
				for _, ending := range endings {
					all = append(all, greeting+fmt.Sprintf(frame, t.wish)+ending)
				}
			}
		}
	}
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

func storedQuestions() []string { return phrase(frames[:storedFrames], greetings[:1], endings[:1]) }

// newWordings differ from every stored question in their words.
func newWordings() []string { return phrase(frames[storedFrames:], greetings, endings) }

// sameWordings differ from a stored question only in politeness and punctuation.
func sameWordings() []string { return phrase(frames[:storedFrames], greetings[1:], endings) }

func answerTo(question string) string {
	for _, t := range topics {
		if strings.Contains(question, t.wish) {
			return t.answer
		}
	}
	return "" // the fake provider makes one up
}
