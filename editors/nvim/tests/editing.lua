-- The editing loop, through the commands that a user's keys call: underline, chain, hover, quick fix, rename.
local t = require('helpers')
local HINT = vim.diagnostic.severity.HINT

local function wait_until_clean()
  t.wait_for('the diagnostics to clear', function()
    return #vim.diagnostic.get(0) == 0
  end)
end

local status
vim.lsp.config('lane', {
  on_exit = function(code, signal)
    status = { code, signal }
  end,
})

t.open(
  'día [1].lane',
  [[
package ledger

func main() Float {
    amounts := indices(count: 4096)
    gross := sum(amounts) // 合計 😀
    share := amounts / gross
    replay total := sum(share)
    return total + gross
}]]
)

-- The failing demand is underlined.
local violation = t.wait_for_error()
t.equal(violation.code, 'class-violation')
t.equal({ violation.lnum, violation.col }, { t.place('replay') })
t.contains(violation.message, 'line 5')
t.wait_for('the underline', function()
  return vim.iter(vim.inspect_pos(0, t.place('replay')).extmarks):any(function(mark)
    return vim.inspect(mark.opts.hl_group):find('DiagnosticUnderlineError') ~= nil
  end)
end)

-- Its chain leads back to the free sum, which has a hint of its own.
local chain = vim.tbl_map(function(link)
  t.equal(link.location.uri, vim.uri_from_bufnr(0))
  return table.concat({ link.location.range.start.line, link.location.range.start.character }, ':')
end, violation.user_data.lsp.relatedInformation)
local origin = { t.place('sum(amounts)') }
assert(vim.list_contains(chain, table.concat(origin, ':')), vim.inspect(chain))
local hint = vim.diagnostic.get(0, { severity = HINT })[1]
t.equal({ hint.lnum, hint.col }, origin)

-- Hovering a value shows its class.
t.move_to('share :=')
vim.lsp.buf.hover()
local float = t.wait_for('the hover', function()
  return vim.b.lsp_floating_preview
end)
local hover = vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(float), 0, -1, true)
t.contains(table.concat(hover, '\n'), 'approx share Column[Float]')
vim.api.nvim_win_close(float, true)

-- The first quick fix in the menu pins the origin and clears the error.
vim.ui.select = function(actions, _, choose)
  assert(actions[1].action.isPreferred, vim.inspect(actions))
  choose(actions[1])
end
t.move_to('replay')
vim.lsp.buf.code_action()
wait_until_clean()
t.equal(vim.fn.getline(5), '    gross := sum(amounts, order: tree) // 合計 😀')

-- Typing brings the error back, without a save, and fix-all mends it again.
t.move_to(', order: tree')
vim.cmd.normal({ 'dt)', bang = true })
t.wait_for_error()
vim.lsp.buf.code_action({ context = { only = { 'source.fixAll' } }, apply = true })
wait_until_clean()
t.contains(vim.fn.getline(5), 'sum(amounts, order: tree)')

-- Renaming changes the binding and every read.
t.move_to('gross :=')
vim.lsp.buf.rename('whole')
t.wait_for('the new name', function()
  return vim.fn.getline(8) == '    return total + whole'
end)
t.equal(vim.fn.getline(5, 6), { '    whole := sum(amounts, order: tree) // 合計 😀', '    share := amounts / whole' })

-- A second file shares the server, which ends by itself when asked to.
local client = vim.lsp.get_clients({ bufnr = 0 })[1]
t.open('other.lane', 'package other\nfunc main() Float { return missing }')
t.wait_for_error()
t.equal(#vim.lsp.get_clients(), 1)
client:stop()
t.equal(
  t.wait_for('the server to end', function()
    return status
  end),
  { 0, 0 }
)
