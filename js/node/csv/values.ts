// Turns the text of a CSV field into a value, by tfjs's rules, and refuses to misread a number.
import type {data} from '@tensorflow/tfjs';

export type CsvConfig = NonNullable<Parameters<typeof data.csv>[1]>;
export type ColumnConfig = NonNullable<CsvConfig['columnConfigs']>[string];
export type Value = ColumnConfig['default'];

const DECIMAL_COMMA = /^[+-]?\d+,\d+(e[+-]?\d+)?$/i;
/** Such as 1,234 and 1.234, each of which is a thousand in some countries and one in the others. */
const MAY_BE_THOUSANDS = /^[+-]?[1-9]\d{0,2}[,.]\d{3}$/;
/** A number as a spreadsheet shows it: with separators, a currency, a percent sign or another minus. */
const FORMATTED_NUMBER =
  /^[(+−–\p{Sc}-]{0,3} ?(\d{1,3}([,.' ]\d{3})+|\d+)([.,]\d+)? ?[%)\p{Sc}-]{0,2}$/u;
const GROUPED_FRACTION = /\d[, ]\d{3}\.\d|\d[. ]\d{3},\d/;

export const isFormatted = (text: string): boolean => FORMATTED_NUMBER.test(text.normalize('NFKC'));

/** Semicolons are the delimiter where a comma is the decimal sign. One clear case shows that it is. */
export const showsDecimalComma = (text: string): boolean =>
  DECIMAL_COMMA.test(text) && !MAY_BE_THOUSANDS.test(text);

export class Column {
  /** Whether most values in the first rows are numbers. */
  isNumeric = false;

  constructor(
    readonly name: string,
    /** Its place in a row. */
    readonly index: number,
    readonly config: ColumnConfig | undefined,
    private readonly hasDecimalComma: boolean,
  ) {}

  /** NaN if the text is no number, or could be either of two. */
  numberOf(text: string): number {
    if (this.hasDecimalComma) {
      if (DECIMAL_COMMA.test(text)) return Number(text.replace(',', '.'));
      if (MAY_BE_THOUSANDS.test(text)) return NaN;
    }
    const number = Number(text);
    return number === 0 && text.trim() === '' ? NaN : number;
  }

  /** A column with only codes or prices, such as $5, counts as text. */
  learnFrom(sample: string[]): void {
    const texts = sample.filter((text) => text !== '');
    const others = texts.filter((text) => Number.isNaN(this.numberOf(text)));
    const formatted = others.filter(isFormatted);
    const hasNumber =
      others.length < texts.length ||
      formatted.filter((text) => DECIMAL_COMMA.test(text)).length > 1 ||
      formatted.some((text) => GROUPED_FRACTION.test(text.normalize('NFKC')));
    const isMostlyText = 2 * (others.length - formatted.length) >= texts.length;
    this.isNumeric = hasNumber && !isMostlyText && this.config?.dtype !== 'string';
  }

  read(text: string, line: number): Value {
    const {dtype, required, isLabel, default: fallback} = this.config ?? {};
    if (text === '') {
      if (fallback !== undefined || !(required || isLabel)) return fallback;
      throw new Error(`Required column ${this.name} is empty in line ${line}`);
    }
    if (dtype === 'string') return text;
    if (dtype === 'bool') return Number(text === '1' || text.toLowerCase() === 'true');
    const number = this.numberOf(text);
    if (!Number.isNaN(number)) return dtype === 'int32' ? Math.floor(number) : number;
    if (dtype === 'float32' && /^nan$/i.test(text)) return NaN;
    if (!dtype && !(this.isNumeric && isFormatted(text))) return text;
    const example = this.hasDecimalComma ? '-1234,5' : '-1234.5';
    throw new Error(
      `line ${line} has ${JSON.stringify(text)} in the column ${this.name}, which is not a plain number such as ${example}. Change it, or give the column the dtype 'string' in columnConfigs`,
    );
  }
}
