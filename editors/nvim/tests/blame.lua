-- `:LaneBlame`, on a chain that crosses files and follows wide characters.
local t = require('helpers')

local library = 'package stats\nfunc total(xs Column[Float]) Float {\n    return sum(xs)\n}'
vim.fn.writefile(vim.split(library, '\n'), '合計😀.lane')
t.open(
  'ledger.lane',
  [[
package ledger
import "合計😀.lane"

func main() Float {
    amounts := indices(count: 4096)
    gross := stats.total(amounts)
    other := source(file: "día😀.npy") share := amounts / gross
    replay total := sum(share)
    return total + gross
}]]
)
local source = vim.api.nvim_get_current_win()
local violation = t.wait_for_error()

local function blame_at(text)
  vim.fn.setloclist(0, {}, 'f')
  t.move_to(text)
  vim.cmd.LaneBlame()
  t.equal(vim.api.nvim_get_current_win(), source)
  return vim.fn.getloclist(0)
end

local function text_at_cursor()
  return vim.fn.getline('.'):sub(vim.fn.col('.'))
end

-- The demand comes first, and then the chain in its own order.
local steps = blame_at('sum(share)')
assert(vim.fn.getloclist(0, { winid = 0 }).winid ~= 0, 'the list is not shown')
local chain = violation.user_data.lsp.relatedInformation
t.equal(#steps, #chain + 1)
t.equal({ steps[1].type, steps[1].lnum - 1, steps[1].col - 1 }, { 'E', t.place('replay') })
for index, link in ipairs(chain) do
  local step = steps[index + 1]
  t.equal({ step.text, step.lnum - 1 }, { link.message, link.location.range.start.line })
end
t.equal({ steps[3].lnum - 1, steps[3].col - 1 }, { t.place('/ gross') })

-- Any step gives the same chain, and becomes the current one.
t.equal(blame_at('gross :='), steps)
t.equal(steps[vim.fn.getloclist(0, { idx = 0 }).idx].lnum, 6)

-- The list leads to the origin, in a file that was not open, and the chain is found from there too.
vim.cmd('silent lfirst')
while vim.fn.expand('%:t') == 'ledger.lane' do
  vim.cmd('silent lnext')
end
t.equal({ vim.fn.expand('%:t'), text_at_cursor() }, { '合計😀.lane', 'sum(xs)' })
t.wait_for_server()
t.equal(#blame_at('sum'), #steps)

local notices = t.collect_notices()
t.equal(blame_at('package'), {})
t.contains(notices[1], 'no chain')
vim.cmd.enew()
vim.cmd.LaneBlame()
t.contains(notices[2], 'not attached')
