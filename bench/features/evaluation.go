package main

var evaluatedRows = size{140, "rows"}

// timeEvaluation times a command that reads questions and their answers.
func (b *bench) timeEvaluation(args ...string) {
	for _, s := range scales {
		b.timeOffline(evaluatedRows, s, append(args, b.saveLines("rows.jsonl", b.support[:evaluatedRows.at(s)]))...)
	}
}

// timeOffline times a command that needs no server.
func (b *bench) timeOffline(z size, s scale, args ...string) {
	for range [...]int{small: 3, usual: 3, tenfold: 1}[s] {
		tables.others.timer("Embedded", z, s)("`"+args[0]+"`", b.command(args...))
	}
}
