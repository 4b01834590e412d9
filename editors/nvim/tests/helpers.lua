-- Shared by the scripts in this folder, which `tests/neovim.rs` runs in a headless Neovim.
local M = {}

function M.equal(actual, expected)
  if not vim.deep_equal(actual, expected) then
    error(('expected %s\nbut found %s'):format(vim.inspect(expected), vim.inspect(actual)), 2)
  end
end

function M.contains(text, part)
  if not text:find(part, 1, true) then
    error(('expected %q in\n%s'):format(part, text), 2)
  end
end

--- Returns the first true value of `find`. The deadline only turns a hang into a failure.
function M.wait_for(what, find)
  local found
  vim.wait(60000, function()
    found = find()
    return found and true or false
  end, 10)
  return found or error('gave up waiting for ' .. what, 2)
end

function M.wait_for_server()
  return M.wait_for('the server', function()
    return vim.lsp.get_clients({ bufnr = 0 })[1]
  end)
end

function M.wait_for_error()
  return M.wait_for('an error', function()
    return vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR })[1]
  end)
end

--- A list that receives the plugin's notices from now on.
function M.collect_notices()
  local notices = {}
  vim.notify = function(message)
    if message:find('^Lanekeeper') then
      table.insert(notices, message)
    end
  end
  return notices
end

--- The report of `:checkhealth lane`.
function M.health()
  vim.cmd('silent checkhealth lane')
  local report = M.wait_for('the report', function()
    return vim.bo.filetype == 'checkhealth' and table.concat(vim.fn.getline(1, '$'), '\n')
  end)
  vim.cmd.bwipeout()
  return report
end

function M.open(name, text)
  vim.fn.writefile(vim.split(text, '\n'), name)
  vim.cmd.edit(vim.fn.fnameescape(name))
end

--- The row and byte column, both from 0, where `text` first stands in the buffer.
function M.place(text)
  for row, line in ipairs(vim.api.nvim_buf_get_lines(0, 0, -1, true)) do
    local column = line:find(text, 1, true)
    if column then
      return row - 1, column - 1
    end
  end
  error(('%q is not in the buffer'):format(text), 2)
end

function M.move_to(text)
  local row, column = M.place(text)
  vim.api.nvim_win_set_cursor(0, { row + 1, column })
end

--- Waits until the window beside the source shows this text, and gives all of its text.
function M.wait_for_listing(part)
  return M.wait_for(('a listing with %q'):format(part), function()
    for _, window in ipairs(vim.api.nvim_list_wins()) do
      local buffer = vim.api.nvim_win_get_buf(window)
      local text = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), '\n')
      if vim.b[buffer].lane_generated and text:find(part, 1, true) then
        return text
      end
    end
  end)
end

return M
