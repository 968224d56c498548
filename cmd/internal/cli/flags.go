package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"sluice/stream"
)

func (a *app) addCountryFlag(command *cobra.Command) {
	command.Flags().StringVar(&a.reading.Country, "country", "", "the country of numbers without a country code, as a `CODE` such as CN")
}

// addReadingFlags adds the flags that override how numbers and files are read.
func (a *app) addReadingFlags(command *cobra.Command) {
	a.addCountryFlag(command)
	flags, r := command.Flags(), &a.reading
	flags.StringVar(&r.PhoneColumn, "phone-column", "", "the `COLUMN` with the numbers (default: found by its name)")
	flags.StringVar(&r.Format, "format", "", "the input's `FORMAT`: parquet, csv, hive, xlsx, json or arrow (default: by its extension)")
	flags.StringVar(&r.Encoding, "encoding", "", "the `NAME` of a text file's encoding, such as gb18030 (default utf-8)")
	flags.StringVar(&r.Delimiter, "delimiter", "", "the `TEXT` between a text file's cells, such as tab or '\\001' (default: found from the header)")
	flags.StringVar(&r.LineEnd, "line-end", "", "the `TEXT` after each row (default: a line break)")
	flags.StringVar(&r.Escape, "escape", "", "the `MARK` before a quote inside quotes, such as Spark's '\\' (default: a second quote)")
	flags.StringVar(&r.Columns, "columns", "", "the `NAMES` of the columns, with commas, if the file has no header")
	flags.StringVar(&r.Sheet, "sheet", "", "the `NAME` of a workbook's sheet (default: the one with a table)")
	flags.StringVar(&r.DateOrder, "date-order", "", "the `ORDER` in dates such as 03/04/2026: dmy, mdy or ymd (default: they are refused)")
	flags.StringVar(&r.Null, "null", "", "the `TEXT` that stands for null in a text file besides \\N, such as Sqoop's null")
	flags.StringVar(&r.Int96, "int96", "", "the `ZONE` of Parquet's INT96 times: utc, or local for a file from Impala (default utc)")
}

func (a *app) fileOptions(limits stream.Limits) stream.FileOptions {
	return stream.FileOptions{Sender: stream.Sender{Input: a.reading.Input()}, Country: a.reading.Country, PhoneColumn: a.reading.PhoneColumn, Limits: limits}
}

func addWritingFlags(command *cobra.Command, w *stream.Writing) {
	flags := command.Flags()
	flags.StringVar(&w.Format, "out-format", "", "the output's `FORMAT`: parquet, csv, tsv, hive, xlsx, json, jsonl, arrow or arrows (default: by its extension)")
	flags.StringVar(&w.Encoding, "out-encoding", "", "the `NAME` of its encoding, such as gb18030, or utf-8-bom for Excel (default utf-8)")
	flags.StringVar(&w.Delimiter, "out-delimiter", "", "the `TEXT` between its cells")
	flags.StringVar(&w.LineEnd, "out-line-end", "", "the `TEXT` after each of its rows, such as '\\r\\n'")
	flags.BoolVar(&w.Raw, "raw", false, "write CSV for machines, in which cells that look like formulas are not escaped")
}

// addAuditFlags adds the flags for auditing a list, whether in this process or in the service.
func addAuditFlags(command *cobra.Command, options *stream.BatchOptions) {
	flags := command.Flags()
	flags.StringVar(&options.Profile, "profile", "", "the `NAME` of the survey's profile (default: the only one)")
	flags.StringVar(&options.Sender, "sender", "", "the `NAME` of the list's sender. It is shown in the receipt, and selects the settings under senders")
	flags.StringVar(&options.Date, "date", "", "the first calling day, as `YYYY-MM-DD` (default: a dt= in the path, else today)")
	addBatchFlags(command, options)
}

func addBatchFlags(command *cobra.Command, options *stream.BatchOptions) {
	flags := command.Flags()
	flags.StringVar(&options.Batch, "batch", "", "the batch's `ID` (default: made from its content)")
	flags.BoolVar(&options.Replace, "replace", false, "replace the batch with this id, if there is one. To correct a batch by hand, use sluice batch replace")
	flags.StringVar(&options.Contacts, "contacts", "", "with --replace, `WHAT` becomes of the old version's contacts: free (the default, if nothing was delivered) or keep")
	addDryRunFlag(command, &options.DryRun)
}

func addPersonFlag(command *cobra.Command, id *string) {
	command.Flags().Var((*onePerson)(id), "person", "a customer's `ID`, as in the profile's person column")
}

// onePerson must not be repeated, since the last id would silently replace the others.
type onePerson string

func (p *onePerson) String() string { return string(*p) }
func (p *onePerson) Type() string   { return "string" }

func (p *onePerson) Set(id string) error {
	if *p != "" {
		return errors.New("it can be given only once: run the command for each person")
	}
	*p = onePerson(id)
	return nil
}

// firstArg returns "" if there is none.
func firstArg(args []string) string { return append(args, "")[0] }

func addDryRunFlag(command *cobra.Command, dryRun *bool) {
	command.Flags().BoolVar(dryRun, "dry-run", false, "show the result, and record nothing")
}

func (a *app) addLoginFlag(command *cobra.Command) {
	command.Flags().StringVar(&a.login, "sink", "", "the sink `URL` that a batch was run with. It supplies the password, which is not stored")
}

func (a *app) addWithdrawFlags(command *cobra.Command, noWithdraw *bool) {
	command.Flags().BoolVar(noWithdraw, "no-withdraw", false, "do not withdraw rows that have already been delivered")
	a.addLoginFlag(command)
}

func (a *app) addTimeoutFlag(command *cobra.Command) {
	command.Flags().DurationVar(&a.timeout, "timeout", 0, "stop after this `TIME`, such as 10m (default: never)")
}
