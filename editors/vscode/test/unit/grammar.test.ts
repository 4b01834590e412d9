import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { createOnigScanner, createOnigString, loadWASM } from 'vscode-oniguruma';
import { INITIAL, parseRawGrammar, Registry } from 'vscode-textmate';

const PATH = 'syntaxes/lane.tmLanguage.json';
const engine = loadWASM(readFileSync('node_modules/vscode-oniguruma/release/onig.wasm'));
const grammar = new Registry({
  onigLib: engine.then(() => ({ createOnigScanner, createOnigString })),
  loadGrammar: () => Promise.resolve(parseRawGrammar(readFileSync(PATH, 'utf8'), PATH)),
}).loadGrammar('source.lane');

/** A line, a whole token of it, and that token's scope. */
const CASES: [string, string, string][] = [
  ['func main() Float {', 'func', 'storage.type.function'],
  ['func := 1', 'func', 'variable.other.binding'],
  ['Float := 1', 'Float', 'variable.other.binding'],
  ['replay total := sum(x)', 'replay', 'storage.modifier'],
  ['a := exactly', 'exactly', 'variable.other'],
  ['a := sum(x, order: tree)', 'tree', 'constant.language.order'],
  ['a := sum(x, order: tree)', 'order', 'meta.label'],
  ['a := range(count: 4)', 'count', 'meta.label'],
  ['a := tree', 'tree', 'variable.other'],
  ['a := x1 + 0x1F', '0x1F', 'constant.numeric'],
  ['a := 7. * 1e-3', '1e-3', 'constant.numeric'],
  ['const side := 3', 'const', 'storage.type.constant'],
  ['const side := 3', 'side', 'variable.other.constant'],
  ['const := 3', 'const', 'variable.other.binding'],
  ['a := x > 1 and (y)', 'and', 'keyword.operator.word'],
  ['a := t.m == "R" and "S" != t.n', 'and', 'keyword.operator.word'],
  ['    or x[0]', 'or', 'keyword.operator.word'],
  ['    and := 1', 'and', 'variable.other.binding'],
  ['return and - or', 'and', 'variable.other'],
  ['return and - or', 'or', 'variable.other'],
  ['a := m @ v', '@', 'keyword.operator'],
  ['a := m @bless b := 1', '@bless', 'storage.modifier.bless'],
  ['a := x ** 2', '**', 'keyword.operator'],
  ['a := 2 * pi', 'pi', 'constant.language.predefined'],
  ['a := r.pi', 'pi', 'variable.other'],
  ['func f(m Matrix) Column {', 'Matrix', 'support.type'],
  ['import "a//b.lane"', 'a//b.lane', 'string.quoted.double'],
  ['@bless(1) // "why', '// "why', 'comment.line.double-slash'],
];

for (const [line, word, scope] of CASES) {
  test(`\`${word}\` in \`${line}\``, async () => {
    const tokens = (await grammar)?.tokenizeLine(line, INITIAL).tokens;
    const token = tokens?.find(({ startIndex, endIndex }) => line.slice(startIndex, endIndex) === word);
    assert.equal(token?.scopes.at(-1), `${scope}.lane`);
  });
}

test('an unclosed string ends with its line', async () => {
  assert.equal((await grammar)?.tokenizeLine('import "open', INITIAL).ruleStack.depth, 1);
});
