#include "cli/checks/coll/split.h"

#include <stdlib.h>

static int by_color_and_rank(const void *left, const void *right) {
  const shk_player_t *a = left;
  const shk_player_t *b = right;
  return a->color != b->color ? (a->color > b->color) - (a->color < b->color)
                              : (a->rank > b->rank) - (a->rank < b->rank);
}

static void route(shk_player_t *sender, shk_player_t *receiver) {
  sender->routes.to[sender->routes.send_count++] = receiver->seat;
  receiver->routes.from[receiver->routes.receive_count++] = sender->seat;
}

static void clear_routes(shk_lineup_t *lineup) {
  for (uint32_t i = 0; i < lineup->count; i++) {
    lineup->players[i].routes = (shk_routes_t){0};
  }
}

static void seat_players(shk_lineup_t *lineup) {
  qsort(lineup->players, lineup->count, sizeof *lineup->players, by_color_and_rank);
  for (uint32_t i = 0; i < lineup->count; i++) {
    shk_player_t *player = &lineup->players[i];
    if (i == 0 || player->color != lineup->players[i - 1].color) {
      lineup->parties[lineup->party_count++] =
          (shk_party_t){.players = player, .addresses = &lineup->addresses[i]};
    }
    player->party = lineup->party_count - 1;
    player->seat = lineup->parties[player->party].size++;
    lineup->player_of_rank[player->rank] = i;
  }
  for (uint32_t i = 0; i < lineup->count; i++) {
    shk_player_t *player = &lineup->players[i];
    const shk_party_t *party = &lineup->parties[player->party];
    route(player, &party->players[player->seat + 1 < party->size ? player->seat + 1 : 0]);
  }
}

shk_status_t shk_lineup_make(const uint64_t *colors, uint32_t ranks, shk_lineup_t *lineup) {
  size_t room = 1;
  for (uint32_t rank = 0; rank < ranks; rank++) {
    room += colors[rank] == SHK_NO_COLOR ? 0 : 1;
  }
  *lineup = (shk_lineup_t){.players = calloc(room, sizeof(shk_player_t)),
                           .addresses = calloc(room, sizeof(shk_address_t)),
                           .parties = calloc(room, sizeof(shk_party_t)),
                           .player_of_rank = calloc((size_t)ranks + 1, sizeof(uint32_t))};
  if (lineup->players == NULL || lineup->addresses == NULL || lineup->parties == NULL ||
      lineup->player_of_rank == NULL) {
    return SHK_ERR_NO_MEMORY;
  }
  for (uint32_t rank = 0; rank < ranks; rank++) {
    lineup->player_of_rank[rank] = SHK_NOT_PLAYING;
    if (colors[rank] != SHK_NO_COLOR) {
      lineup->players[lineup->count++] = (shk_player_t){.color = colors[rank], .rank = rank};
    }
  }
  seat_players(lineup);
  return SHK_OK;
}

void shk_lineup_free(shk_lineup_t *lineup) {
  free(lineup->players);
  free(lineup->addresses);
  free(lineup->parties);
  free(lineup->player_of_rank);
  *lineup = (shk_lineup_t){0};
}

void shk_lineup_route_boxes(shk_lineup_t *lineup, uint32_t box) {
  clear_routes(lineup);
  for (uint32_t i = 0; i < lineup->count; i++) {
    shk_player_t *player = &lineup->players[i];
    const shk_party_t *party = &lineup->parties[player->party];
    const uint32_t twin = (player->seat ^ 1U) < party->size ? player->seat ^ 1U : player->seat;
    route(player, &party->players[party->size > box ? (player->seat + box) % party->size : twin]);
  }
}

void shk_lineup_route_pairs(shk_lineup_t *lineup, const shk_ranklist_t *pairs) {
  clear_routes(lineup);
  for (uint32_t i = 0; i + 1 < pairs->count; i += 2) {
    const uint32_t sender = lineup->player_of_rank[pairs->ranks[i]];
    const uint32_t receiver = lineup->player_of_rank[pairs->ranks[i + 1]];
    if (sender != SHK_NOT_PLAYING && receiver != SHK_NOT_PLAYING) {
      route(&lineup->players[sender], &lineup->players[receiver]);
    }
  }
}
