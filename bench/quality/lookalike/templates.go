package lookalike

import "strings"

var (
	citiesEN = strings.Fields("Leeds York Bath Reading Derby Bristol Oxford Norwich")
	citiesID = strings.Fields("Bandung Bogor Malang Medan Solo Semarang Serang Padang")
	citiesJA = strings.Fields("東京 京都 大阪 福岡 福島 仙台 さいたま 名古屋")
)

// Some answers repeat the slots and some do not, as a model's would.
var templates = []template{
	{
		name:      "en/order",
		questions: []string{"Where is my order {a}?", "What is the status of order #{a}?", "Has order {a} shipped yet?"},
		answers:   []string{"Order {a} has shipped and should arrive in {n} days.", "Your order is on its way and should arrive in {n} days."},
	},
	{
		name:      "en/branch",
		questions: []string{"What time does the {a} branch close on {b}?", "How late is your {a} branch open on {b}?", "{b} closing time for the {a} branch?"},
		answers:   []string{"The {a} branch closes at {n} pm on {b}.", "That branch is open until {n} pm on that day."},
		a:         citiesEN,
		b:         strings.Fields("Monday Tuesday Wednesday Thursday Friday Saturday Sunday"),
	},
	{
		name:      "en/product",
		questions: []string{"Do you have the {a} in {b}?", "Is the {b} {a} in stock?", "Can I still get the {a} in {b}?"},
		answers:   []string{"Yes, the {b} {a} is in stock: we have {n} left.", "Yes, that one is in stock, with {n} left."},
		a:         strings.Fields("jacket hoodie sweater backpack scarf raincoat cardigan cap"),
		b:         strings.Fields("black navy blue grey green red beige white"),
	},
	{
		name:      "en/route",
		questions: []string{"When is the first train from {a} to {b}?", "What time does the first train to {b} leave {a}?", "First train from {a} to {b}?"},
		answers:   []string{"The first train from {a} to {b} leaves at {n}:15.", "The first train leaves at {n}:15 in the morning."},
		a:         citiesEN,
		b:         citiesEN,
	},
	{
		name:      "id/order",
		questions: []string{"Di mana pesanan saya nomor {a}?", "Bagaimana status pesanan {a}?", "Pesanan {a} sudah dikirim belum?"},
		answers:   []string{"Pesanan {a} sudah dikirim dan akan tiba dalam {n} hari.", "Pesanan Anda sedang diantar dan akan tiba dalam {n} hari."},
	},
	{
		name:      "id/branch",
		questions: []string{"Jam berapa cabang {a} tutup pada hari {b}?", "Cabang {a} buka sampai jam berapa hari {b}?", "Hari {b} cabang {a} tutup jam berapa?"},
		answers:   []string{"Cabang {a} tutup pukul {n} sore pada hari {b}.", "Cabang tersebut buka sampai pukul {n} sore pada hari itu."},
		a:         citiesID,
		b:         strings.Fields("Senin Selasa Rabu Kamis Jumat Sabtu Minggu"),
	},
	{
		name:      "id/product",
		questions: []string{"Apakah {a} warna {b} masih ada?", "Ada stok {a} {b}?", "Kak, {a} yang warna {b} ready?"},
		answers:   []string{"Ya, {a} warna {b} masih tersedia, sisa {n} buah.", "Masih tersedia, Kak. Stoknya sisa {n} buah."},
		a:         strings.Fields("jaket kemeja kaos tas sepatu sandal celana topi"),
		b:         strings.Fields("hitam putih biru merah hijau kuning cokelat ungu"),
	},
	{
		name:      "id/route",
		questions: []string{"Jam berapa bus pertama dari {a} ke {b}?", "Bus pertama ke {b} dari {a} berangkat jam berapa?", "Jadwal bus pertama dari {a} ke {b}?"},
		answers:   []string{"Bus pertama dari {a} ke {b} berangkat pukul {n}.15.", "Bus pertama berangkat pukul {n}.15 pagi."},
		a:         citiesID,
		b:         citiesID,
	},
	{
		name:      "ja/order",
		questions: []string{"注文番号{a}の配送状況を教えてください。", "注文{a}はいつ届きますか？", "注文番号{a}は発送されましたか"},
		answers:   []string{"ご注文{a}は発送済みで、{n}日後にお届け予定です。", "ご注文の商品は発送済みです。{n}日後に到着する予定です。"},
	},
	{
		name:      "ja/branch",
		questions: []string{"{a}店は{b}は何時まで営業していますか？", "{b}の{a}店の閉店時間を教えてください。", "{a}店って{b}は何時に閉まる？"},
		answers:   []string{"{a}店は{b}は午後{n}時まで営業しております。", "その日は午後{n}時に閉店いたします。"},
		a:         citiesJA,
		b:         strings.Fields("月曜日 火曜日 水曜日 木曜日 金曜日 土曜日 日曜日"),
	},
	{
		name:      "ja/product",
		questions: []string{"{b}の{a}は在庫がありますか？", "{a}の{b}はまだありますか", "{b}の{a}の在庫を教えてください。"},
		answers:   []string{"{b}の{a}は在庫がございます。残り{n}点です。", "はい、在庫がございます。残りは{n}点です。"},
		a:         strings.Fields("ジャケット セーター シャツ かばん 帽子 靴 くつした コート"),
		b:         strings.Fields("黒 白 赤 青 紺 グレー ベージュ みどり"),
	},
	{
		name:      "ja/route",
		questions: []string{"{a}から{b}までの始発は何時ですか？", "{b}行きの始発は{a}を何時に出ますか", "{a}発{b}行きの始発を教えてください。"},
		answers:   []string{"{a}から{b}への始発は{n}時15分です。", "始発は朝{n}時15分に出発します。"},
		a:         citiesJA,
		b:         citiesJA,
	},
}
