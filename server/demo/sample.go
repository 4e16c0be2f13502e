package demo

const systemPrompt = "You are the help desk of an online shop."

// step is a question, and what the provider says if it is asked.
type step struct{ question, answer string }

// The sample is model-written.
var sample = []step{
	{"How do I reset my password?", "Open Settings, choose Security, then Reset password. We email you a link."},
	{"How do I reset my password?", "Go to Settings, Security, Reset password, and follow the link that we email you."},
	{"How can I reset my password?", "Under Settings and Security, choose Reset password and we will email you a link."},
	{"What's the way to reset my password?", "Choose Reset password in Settings, Security. A link then arrives by email."},

	{"How do I lock my card?", "Open Cards and switch on Lock. Payments stop at once."},
	{"How do I unlock my card?", "Open Cards and confirm with your PIN to make it usable again."},

	{"Where is order 4172?", "Order 4172 left our warehouse this morning."},
	{"Where is order 4127?", "Order 4127 was delivered on Monday."},

	{"Translate into French: the parcel is late", "Le colis est en retard."},
	{"Translate into French: the package is late", "Le paquet est en retard."},

	{"Bagaimana cara mengubah alamat pengiriman?", "Buka Akun, pilih Alamat, lalu ketuk Ubah."},
	{"Halo, gimana cara mengubah alamat pengiriman ya?", "Silakan buka Akun, pilih Alamat, kemudian ketuk Ubah."},

	{"返品の方法を教えてください。", "注文履歴から「返品する」を選び、手順に沿って返送してください。"},
	{"すみません、返品の方法を教えてもらえますか？", "注文履歴で「返品する」を選んで、手順どおりに返送してください。"},
	{"返品できない商品を教えてください。", "食品と開封済みのソフトウェアは対象外です。"},
}
