package main

var evaluatedRows = size{140, "rows"}

// timeEvaluation times a command that reads questions and their answers.
func (b *bench) timeEvaluation(args ...string) error {
	file := b.path("rows.jsonl")
	for _, s := range scales {
		if err := writeLines(file, b.corpus.support[:evaluatedRows.at(s)]); err != nil {
			return err
		}
		if err := b.timeOffline(evaluatedRows, s, append(args, file)...); err != nil {
			return err
		}
	}
	return nil
}

// timeOffline times a command that needs no server.
func (b *bench) timeOffline(z size, s scale, args ...string) error {
	for range s.rounds() {
		done, err := b.command(nil, args...)
		if err != nil {
			return err
		}
		b.report.row(args[0], "", z).add(s, done.took)
	}
	return nil
}
