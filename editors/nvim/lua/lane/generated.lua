-- The window that shows what the server's commands make.
local M = {}

--- Puts the buffer beside the source, in one window for all that is generated. The cursor stays where it is,
--- since a long run may end while the user is typing.
local function place(buffer)
  local window = vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(window)
    return vim.b[vim.api.nvim_win_get_buf(window)].lane_generated
  end)
  if window then
    vim.api.nvim_win_set_buf(window, buffer)
  else
    window = vim.api.nvim_open_win(buffer, false, { split = 'right' })
  end
  return window
end

--- Shows a generated file, and gives its buffer.
function M.show(uri)
  local buffer = vim.uri_to_bufnr(uri)
  vim.bo[buffer].swapfile = false
  local window = place(buffer)
  -- The server writes the same file each time, so the buffer may hold an older text.
  vim.api.nvim_win_call(window, function()
    vim.cmd('silent edit!')
  end)
  vim.b[buffer].lane_generated = true
  vim.bo[buffer].autoread = true
  vim.bo[buffer].modifiable = false
  if vim.endswith(uri, 'run.txt') then
    -- A wrapped table cannot be read.
    vim.wo[window][0].wrap = false
  end
  return buffer
end

--- Shows a message in place of a file, and gives its buffer.
function M.say(message)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(message, '\n'))
  vim.b[buffer].lane_generated = true
  vim.bo[buffer].bufhidden = 'wipe'
  vim.bo[buffer].modifiable = false
  local window = place(buffer)
  vim.wo[window][0].wrap = true
  vim.wo[window][0].linebreak = true
  return buffer
end

return M
