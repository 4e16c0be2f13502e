package demo

import "github.com/reprise-proxy/reprise/admin"

const systemPrompt = "You are the help desk of an online shop."

// step is a question, what the provider says if it is asked, and the passages retrieved for it.
type step struct {
	question, answer string
	passages         []string
}

// part is a run of steps, before which its FAQ is loaded.
type part struct {
	title        string
	multilingual bool
	faq          []admin.FAQRow
	steps        []step
}

const (
	premium  = "The Premium plan costs £9.99 a month and includes travel insurance."
	dearer   = "The Premium plan costs £12.99 a month and includes travel insurance."
	delivery = "Parcels leave our warehouse within two days, and a courier texts a tracking link."
	vouchers = "Gift vouchers arrive by email, and stay valid for one year."
)

// The sample is model-written.
var sample = []part{
	{title: "Rewordings hit, and look-alikes do not", steps: []step{
		{"How do I reset my password?", "Open Settings, choose Security, then Reset password. We email you a link.", nil},
		{"How do I reset my password?", "Go to Settings, Security, Reset password, and follow the link that we email you.", nil},
		{"How can I reset my password?", "Under Settings and Security, choose Reset password and we will email you a link.", nil},
		{"What's the way to reset my password?", "Choose Reset password in Settings, Security. A link then arrives by email.", nil},

		{"How do I lock my card?", "Open Cards and switch on Lock. Payments stop at once.", nil},
		{"How do I unlock my card?", "Open Cards and confirm with your PIN to make it usable again.", nil},

		{"Where is order 4172?", "Order 4172 left our warehouse this morning.", nil},
		{"Where is order 4127?", "Order 4127 was delivered on Monday.", nil},

		{"Translate into French: the parcel is late", "Le colis est en retard.", nil},
		{"Translate into French: the package is late", "Le paquet est en retard.", nil},
	}},
	{title: "The same in Indonesian and Japanese", multilingual: true, steps: []step{
		{"Bagaimana cara mengubah alamat pengiriman?", "Buka Akun, pilih Alamat, lalu ketuk Ubah.", nil},
		{"Halo, gimana cara mengubah alamat pengiriman ya?", "Silakan buka Akun, pilih Alamat, kemudian ketuk Ubah.", nil},

		{"返品の方法を教えてください。", "注文履歴から「返品する」を選び、手順に沿って返送してください。", nil},
		{"すみません、返品の方法を教えてもらえますか？", "注文履歴で「返品する」を選んで、手順どおりに返送してください。", nil},
		{"返品できない商品を教えてください。", "食品と開封済みのソフトウェアは対象外です。", nil},
	}},
	{title: "A RAG answer is served until its passage changes", steps: []step{
		{"When do parcels leave your warehouse?", "They leave our warehouse within two days.", []string{delivery, vouchers}},
		{"How much does the Premium plan cost?", "Premium costs £9.99 a month.", []string{premium, delivery}},
		{"Hi, how much does the Premium plan cost?", "The Premium plan is £9.99 a month.", []string{vouchers, premium}},
		{"Hi, how much does the Premium plan cost?", "The Premium plan is £12.99 a month.", []string{vouchers, dearer}},
	}},
	{
		title: "An approved answer comes from your FAQ",
		faq:   []admin.FAQRow{{Question: "How do I return an item?", Answer: "Choose Return under Orders within 30 days."}},
		steps: []step{{"How can I return an item?", "Please contact the shop.", nil}},
	},
}
